-- name: resident_schedules
SELECT * FROM schedules ORDER BY id;

-- name: forget_occurrences
DELETE FROM occurrences WHERE id IN (SELECT id FROM occurrences WHERE due_at < $1 LIMIT $2);

-- name: occurrences_of
SELECT * FROM occurrences WHERE task = ANY($1);
