ALTER TABLE tasks ADD COLUMN budget DOUBLE PRECISION;
ALTER TABLE tasks ADD COLUMN conversation TEXT;
ALTER TABLE projects ADD COLUMN task_budget DOUBLE PRECISION;
ALTER TABLE projects ADD COLUMN daily_budget DOUBLE PRECISION;
ALTER TABLE projects ADD COLUMN budget_owner TEXT;
ALTER TABLE agents ADD COLUMN rests_until DOUBLE PRECISION;
ALTER TABLE agents ADD COLUMN rest TEXT;

CREATE TABLE runs (
    id BIGINT PRIMARY KEY,
    tenant TEXT NOT NULL,
    project TEXT NOT NULL,
    chain BIGINT NOT NULL,
    task BIGINT NOT NULL,
    agent TEXT NOT NULL,
    is_live BOOLEAN NOT NULL,
    earlier DOUBLE PRECISION NOT NULL,
    cost TEXT,
    counted_at DOUBLE PRECISION,
    share DOUBLE PRECISION,
    stopped_at DOUBLE PRECISION,
    activity TEXT,
    active_at DOUBLE PRECISION
);
CREATE INDEX runs_by_chain ON runs (chain);
CREATE INDEX live_runs ON runs (id) WHERE is_live;

CREATE TABLE cost_totals (
    id BIGINT PRIMARY KEY,
    tenant TEXT NOT NULL,
    series TEXT NOT NULL,
    name TEXT NOT NULL,
    started_at DOUBLE PRECISION NOT NULL,
    is_latest BOOLEAN NOT NULL,
    input_tokens BIGINT NOT NULL,
    cached_tokens BIGINT NOT NULL,
    output_tokens BIGINT NOT NULL,
    dollars DOUBLE PRECISION,
    runs BIGINT NOT NULL,
    unpriced_runs BIGINT NOT NULL
);
CREATE UNIQUE INDEX cost_totals_by_start ON cost_totals (tenant, series, started_at, name);
CREATE INDEX latest_cost_totals ON cost_totals (id) WHERE is_latest;

CREATE TABLE project_days (
    id BIGINT PRIMARY KEY,
    tenant TEXT NOT NULL,
    project TEXT NOT NULL,
    ends_at DOUBLE PRECISION NOT NULL,
    dollars DOUBLE PRECISION NOT NULL,
    extra DOUBLE PRECISION NOT NULL,
    told_of DOUBLE PRECISION
);
