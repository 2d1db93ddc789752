CREATE TABLE readers (
    id BIGINT PRIMARY KEY,
    person TEXT NOT NULL UNIQUE,
    wants_digest BOOLEAN NOT NULL,
    told_until DOUBLE PRECISION NOT NULL,
    last_day TEXT,
    slack_zone TEXT,
    zone_read_at DOUBLE PRECISION,
    chosen_zone TEXT
);

ALTER TABLE alarms ADD COLUMN tenant TEXT;
UPDATE alarms SET tenant = subject WHERE name = 'allocator-claim-rejected';
UPDATE alarms SET tenant = (SELECT tenant FROM episodes WHERE CAST(episodes.id AS TEXT) = subject)
WHERE cleared_at IS NULL
AND name IN ('blocker-unowned', 'red-main-claim-broken', 'red-main-mint-cap');
