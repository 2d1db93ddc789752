CREATE TABLE issue_watches (
    id BIGINT PRIMARY KEY,
    repository TEXT NOT NULL UNIQUE,
    tenant TEXT NOT NULL,
    project TEXT NOT NULL,
    label TEXT,
    signature TEXT NOT NULL,
    swept_at DOUBLE PRECISION NOT NULL
);

CREATE TABLE followed_issues (
    id BIGINT PRIMARY KEY,
    watch BIGINT NOT NULL REFERENCES issue_watches DEFERRABLE INITIALLY DEFERRED,
    number BIGINT NOT NULL,
    seen TEXT NOT NULL,
    stages TEXT NOT NULL,
    applied TEXT NOT NULL,
    cleared TEXT NOT NULL,
    is_asked BOOLEAN NOT NULL,
    is_dropped BOOLEAN NOT NULL,
    claim TEXT,
    leading_since DOUBLE PRECISION,
    is_won BOOLEAN NOT NULL,
    rival TEXT,
    surplus TEXT NOT NULL,
    last_comment BIGINT NOT NULL,
    is_stale BOOLEAN NOT NULL,
    is_settled BOOLEAN NOT NULL,
    written_at DOUBLE PRECISION NOT NULL,
    refusal TEXT,
    UNIQUE (watch, number)
);
