CREATE TABLE bulk_changes (
    id BIGINT PRIMARY KEY,
    expires_at DOUBLE PRECISION
);

CREATE TABLE bulk_orders (
    id BIGINT PRIMARY KEY,
    content TEXT NOT NULL
);
