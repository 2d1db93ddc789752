ALTER TABLE tasks ADD COLUMN context TEXT NOT NULL DEFAULT '';
ALTER TABLE tasks ADD COLUMN sponsor TEXT;

CREATE TABLE task_threads (
    id BIGINT PRIMARY KEY,
    tenant TEXT NOT NULL,
    asker TEXT NOT NULL,
    origin TEXT NOT NULL,
    last_event BIGINT NOT NULL,
    place TEXT,
    asked TEXT,
    chat TEXT,
    ended_at DOUBLE PRECISION
);
