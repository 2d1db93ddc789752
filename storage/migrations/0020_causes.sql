CREATE TABLE causes (
    id BIGINT PRIMARY KEY,
    episode_id BIGINT NOT NULL UNIQUE REFERENCES episodes DEFERRABLE INITIALLY DEFERRED,
    failures TEXT NOT NULL,
    commits TEXT NOT NULL,
    revision BIGINT NOT NULL,
    reruns TEXT NOT NULL,
    is_flake BOOLEAN NOT NULL,
    is_over BOOLEAN NOT NULL
);

CREATE TABLE flakes (
    id BIGINT PRIMARY KEY,
    tenant TEXT NOT NULL,
    repository TEXT NOT NULL,
    job TEXT NOT NULL,
    sha TEXT NOT NULL,
    at DOUBLE PRECISION NOT NULL,
    seconds DOUBLE PRECISION NOT NULL
);
CREATE INDEX flakes_by_tenant ON flakes (tenant, at);

ALTER TABLE fix_tasks ADD COLUMN briefed BIGINT NOT NULL DEFAULT 0;
ALTER TABLE reruns ADD COLUMN is_automatic BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE watched_branches ADD COLUMN doubt TEXT;
