ALTER TABLE tasks ADD COLUMN starts_at DOUBLE PRECISION;

CREATE TABLE schedules (
    id BIGINT PRIMARY KEY,
    key TEXT NOT NULL,
    tenant TEXT NOT NULL,
    owner TEXT NOT NULL,
    draft TEXT NOT NULL,
    stages TEXT NOT NULL,
    recurrence TEXT NOT NULL,
    planned_at DOUBLE PRECISION NOT NULL,
    next_at DOUBLE PRECISION,
    pause_reason TEXT,
    last TEXT,
    skipped BIGINT NOT NULL,
    UNIQUE (tenant, key)
);

CREATE TABLE occurrences (
    id BIGINT PRIMARY KEY,
    schedule BIGINT NOT NULL,
    due_at DOUBLE PRECISION NOT NULL,
    task BIGINT NOT NULL,
    UNIQUE (due_at, schedule)
);
