-- Red main belongs to a branch, which may have a board. A board has its branch's id.
ALTER TABLE branches RENAME TO watched_branches;
ALTER TABLE mints RENAME TO fix_tasks;
DROP INDEX one_board_per_channel;
ALTER TABLE boards RENAME TO branches;

CREATE TABLE boards (
    id BIGINT PRIMARY KEY REFERENCES branches DEFERRABLE INITIALLY DEFERRED,
    channel TEXT NOT NULL UNIQUE,
    workspace_url TEXT NOT NULL,
    cold BOOLEAN NOT NULL,
    read_at DOUBLE PRECISION NOT NULL,
    thorough_at DOUBLE PRECISION NOT NULL,
    read_wanted_at DOUBLE PRECISION,
    retry_at DOUBLE PRECISION NOT NULL,
    failing_since DOUBLE PRECISION,
    failure TEXT
);
INSERT INTO boards
SELECT id, channel, workspace_url, cold, read_at, thorough_at, read_wanted_at, retry_at,
    failing_since, failure
FROM branches WHERE active;

ALTER TABLE branches DROP COLUMN channel;
ALTER TABLE branches DROP COLUMN workspace_url;
ALTER TABLE branches DROP COLUMN cold;
ALTER TABLE branches DROP COLUMN read_at;
ALTER TABLE branches DROP COLUMN thorough_at;
ALTER TABLE branches DROP COLUMN read_wanted_at;
ALTER TABLE branches DROP COLUMN retry_at;
ALTER TABLE branches DROP COLUMN failing_since;
ALTER TABLE branches DROP COLUMN failure;
ALTER TABLE branches RENAME COLUMN branch TO name;

ALTER TABLE episodes RENAME COLUMN board_id TO branch_id;
ALTER TABLE watched_branches RENAME COLUMN board_id TO branch_id;
ALTER TABLE chain_links RENAME COLUMN board_id TO branch_id;
ALTER TABLE gate_heads RENAME COLUMN board_id TO branch_id;
ALTER TABLE reruns RENAME COLUMN board_id TO branch_id;
ALTER TABLE episodes RENAME COLUMN branch TO fix_branch;

ALTER TABLE episodes ADD COLUMN last_owner TEXT;
UPDATE episodes SET last_owner = (
    SELECT lane FROM timeline WHERE episode_id = episodes.id AND kind = 'assigned'
    ORDER BY id DESC LIMIT 1
);

-- Ids are counted by table name.
UPDATE commits SET touched = NULL, last_ids = replace(
    replace(replace(last_ids, '"branches"', '"watched_branches"'), '"boards"', '"branches"'),
    '"mints"', '"fix_tasks"'
);
