-- A row lasts only while an import is being written, or undone.
CREATE TABLE intakes (
    id BIGINT PRIMARY KEY,
    tenant TEXT NOT NULL UNIQUE,
    first_task BIGINT NOT NULL,
    written BIGINT NOT NULL,
    expires_at DOUBLE PRECISION NOT NULL
);
