-- One row is a run of events. Its id is the number of its last.
CREATE TABLE events (
    id BIGINT PRIMARY KEY,
    tenant TEXT NOT NULL,
    neighbourhood BIGINT NOT NULL,
    at DOUBLE PRECISION NOT NULL,
    events TEXT NOT NULL
);
CREATE INDEX events_by_neighbourhood ON events (neighbourhood, id);

ALTER TABLE tasks ADD COLUMN hold_reason TEXT;
UPDATE tasks SET
    hold_reason = hold,
    hold = CASE WHEN hold = 'waiting for a member to approve it' THEN 'approval' ELSE 'manual' END
WHERE hold IS NOT NULL;

ALTER TABLE intakes RENAME TO staged_imports;
ALTER TABLE periods RENAME TO rollups;
DROP INDEX periods_by_start;
CREATE INDEX rollups_by_start ON rollups (started_at);
UPDATE commits SET
    last_ids = replace(replace(last_ids, '"intakes"', '"staged_imports"'), '"periods"', '"rollups"'),
    touched = NULL;
