CREATE TABLE reverts (
    id BIGINT PRIMARY KEY,
    episode_id BIGINT NOT NULL REFERENCES episodes DEFERRABLE INITIALLY DEFERRED,
    suspect TEXT NOT NULL,
    chain_id TEXT NOT NULL,
    integrate BIGINT NOT NULL,
    asker TEXT NOT NULL,
    failure TEXT NOT NULL,
    has_landed BOOLEAN NOT NULL
);

ALTER TABLE causes ADD COLUMN is_revert_offered BOOLEAN NOT NULL DEFAULT FALSE;
