CREATE TABLE credentials (
    id BIGINT PRIMARY KEY,
    digest TEXT NOT NULL,
    token BIGINT NOT NULL,
    lane TEXT NOT NULL,
    slot BIGINT,
    lease BIGINT,
    reporter BIGINT,
    statement TEXT
);

ALTER TABLE reporters ADD COLUMN lease BIGINT;

CREATE TABLE log_chunks (
    id BIGINT PRIMARY KEY,
    task BIGINT NOT NULL,
    lease BIGINT NOT NULL,
    agent TEXT NOT NULL,
    at DOUBLE PRECISION NOT NULL,
    starts BIGINT NOT NULL,
    ends BIGINT NOT NULL,
    place BIGINT NOT NULL,
    weight BIGINT NOT NULL,
    text TEXT NOT NULL
);
CREATE INDEX log_chunks_by_task ON log_chunks (task, id);
CREATE INDEX log_chunks_by_lease ON log_chunks (lease, place);

CREATE TABLE log_totals (
    id BIGINT PRIMARY KEY,
    weight BIGINT NOT NULL
);
