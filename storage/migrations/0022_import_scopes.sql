CREATE TABLE import_scopes (
    id BIGINT PRIMARY KEY,
    tenant TEXT NOT NULL,
    tracker TEXT NOT NULL,
    prefix TEXT NOT NULL,
    title TEXT NOT NULL,
    path TEXT NOT NULL,
    size BIGINT NOT NULL
);
