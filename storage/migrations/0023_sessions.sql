CREATE TABLE page_sessions (
    id BIGINT PRIMARY KEY,
    digest TEXT NOT NULL,
    token BIGINT NOT NULL,
    expires_at DOUBLE PRECISION NOT NULL,
    is_signed_in BOOLEAN NOT NULL
);
