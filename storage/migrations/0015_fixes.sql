CREATE TABLE base_checks (
    id BIGINT PRIMARY KEY,
    branch_id BIGINT NOT NULL,
    source TEXT NOT NULL,
    lander TEXT NOT NULL,
    sha TEXT NOT NULL,
    passed BOOLEAN NOT NULL,
    seen_at DOUBLE PRECISION NOT NULL,
    episode_id BIGINT,
    output TEXT NOT NULL,
    alarm_at DOUBLE PRECISION
);

CREATE TABLE fix_deliveries (
    id BIGINT PRIMARY KEY,
    episode_id BIGINT NOT NULL UNIQUE REFERENCES episodes DEFERRABLE INITIALLY DEFERRED,
    reporter BIGINT NOT NULL,
    origin TEXT NOT NULL,
    chain_id TEXT NOT NULL,
    integrate BIGINT NOT NULL,
    priority BIGINT NOT NULL,
    stage BIGINT NOT NULL,
    stage_at DOUBLE PRECISION NOT NULL,
    idle_at DOUBLE PRECISION
);

ALTER TABLE episodes ADD COLUMN setback TEXT;
