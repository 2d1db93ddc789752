-- name: lock_seat
-- It gives no revision if the schema has moved past version $1.
SELECT CASE WHEN (SELECT max(version) FROM migrations) <= $1 THEN revision END FROM seat FOR UPDATE;

-- name: replica_pulses
-- It is read before a database is migrated, so it must suit every schema since the baseline.
SELECT seat, seen_at FROM replicas ORDER BY id;

-- name: renumber_commit
UPDATE commits SET last_ids = $2 WHERE revision = $1;

-- name: next_revision
UPDATE seat SET revision = revision + 1 WHERE revision + 1 = $1;

-- name: record_commit
INSERT INTO commits VALUES ($1, $2, $3, $4)
ON CONFLICT (slot) DO UPDATE
SET revision = excluded.revision, last_ids = excluded.last_ids, touched = excluded.touched;

-- name: commits_since
SELECT revision, last_ids, touched FROM commits WHERE revision > $1 ORDER BY revision;

-- name: resident_notices
SELECT * FROM notices ORDER BY id;

-- name: resident_alarms
SELECT * FROM alarms WHERE cleared_at IS NULL ORDER BY id;

-- name: receipt
SELECT * FROM receipts WHERE account = $1 AND key = $2;

-- name: forget_receipts
DELETE FROM receipts WHERE id IN (SELECT id FROM receipts WHERE created_at < $1 LIMIT $2);

-- name: forget_alarms
DELETE FROM alarms WHERE id IN (SELECT id FROM alarms WHERE cleared_at < $1 LIMIT $2);

-- name: replicas
SELECT * FROM replicas ORDER BY id;

-- name: recollection
SELECT * FROM recollections WHERE question = $1;
