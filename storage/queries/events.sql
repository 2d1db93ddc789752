-- name: events_after
SELECT * FROM events WHERE id > $2 AND tenant = $1 ORDER BY id LIMIT $3;

-- name: events_near
-- The plus keeps the planner from walking the whole table in order. The inner query reads only an index.
SELECT * FROM events WHERE id IN (
    SELECT id FROM events WHERE neighbourhood = ANY($1) AND id > $2 ORDER BY +id LIMIT $3
) ORDER BY id;

-- name: forget_events
-- They are in order of time, so only the oldest need be looked at.
DELETE FROM events WHERE at < $1 AND id IN (SELECT id FROM events ORDER BY id LIMIT $2);
