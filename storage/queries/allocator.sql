-- name: resident_projects
SELECT * FROM projects ORDER BY id;

-- name: resident_agents
SELECT * FROM agents WHERE left_at IS NULL ORDER BY id;

-- name: resident_tasks
SELECT * FROM tasks WHERE finished_at IS NULL ORDER BY id;

-- name: resident_staged_imports
SELECT * FROM staged_imports ORDER BY id;

-- name: resident_import_scopes
SELECT * FROM import_scopes ORDER BY id;

-- name: resident_edges
SELECT edges.* FROM tasks JOIN edges ON edges.task = tasks.id
WHERE tasks.finished_at IS NULL AND edges.wait <> 'over' ORDER BY edges.id;

-- name: resident_leases
-- Here and below, a plus keeps the planner from walking the whole table in order.
SELECT * FROM leases WHERE ended_at IS NULL ORDER BY +id;

-- name: resident_reservations
SELECT * FROM reservations ORDER BY id;

-- name: resident_landings
SELECT * FROM landings ORDER BY id;

-- name: resident_digests
SELECT * FROM digests ORDER BY id;

-- name: resident_collisions
SELECT * FROM collisions WHERE ended_at IS NULL ORDER BY id;

-- name: resident_signals
SELECT * FROM signals WHERE ended_at IS NULL ORDER BY id;

-- name: resident_observations
SELECT * FROM observations WHERE resolved_at IS NULL ORDER BY id;

-- name: resident_strikes
SELECT * FROM strikes ORDER BY id;

-- name: tasks_named
-- Joining the tenant to an empty string keeps the planner on the index of keys. $3 has the same
-- names, as the keys of a JSON object. Asked for all at once, a plan that was made while the table
-- was empty would read each of the tenant's imported tasks.
SELECT * FROM tasks WHERE key = ANY($2) AND tenant || '' = $1
UNION ALL
SELECT tasks.* FROM json_each($3) AS given CROSS JOIN tasks
WHERE tasks.id = (SELECT id FROM tasks WHERE tenant = $1 AND source = given.key);

-- name: tasks_between
-- An unfinished import's tasks must not use up the limit.
SELECT * FROM tasks WHERE key >= $2 AND key < $3 AND tenant = $1
AND NOT EXISTS (SELECT 1 FROM staged_imports WHERE tasks.id - first_task BETWEEN 0 AND written - 1)
ORDER BY key LIMIT 6;

-- name: tasks_after
SELECT * FROM tasks WHERE id > $2 AND id <= $3 AND tenant = $1 AND state = ANY($4)
ORDER BY id LIMIT $5;

-- name: tasks_given_up_after
-- The last condition lets the planner use the index of such tasks.
SELECT * FROM tasks WHERE id > $2 AND id <= $3 AND tenant = $1 AND state = ANY($4)
AND state IN ('failed', 'cancelled') ORDER BY id LIMIT $5;

-- name: stages_of
SELECT * FROM tasks WHERE chain = $1;

-- name: edges_of
SELECT * FROM edges WHERE task = ANY($1) ORDER BY +id;

-- name: edges_touching
SELECT * FROM edges WHERE task = ANY($1) OR prerequisite = ANY($1);

-- name: an_edge_to
SELECT * FROM edges WHERE prerequisite = ANY($1) LIMIT 1;

-- name: leases_of
SELECT * FROM leases WHERE task = $1 ORDER BY +id DESC LIMIT $2;

-- name: agent_named
SELECT * FROM agents WHERE tenant = $1 AND name = $2;

-- name: rounds_before
SELECT * FROM rounds WHERE id < $2 AND tenant = $1 ORDER BY id DESC LIMIT $3;

-- name: collisions_before
SELECT * FROM collisions WHERE id < $2 AND tenant = $1 ORDER BY id DESC LIMIT $3;

-- name: signals_before
SELECT * FROM signals WHERE id < $2 AND tenant = $1 ORDER BY id DESC LIMIT $3;

-- name: observations_before
SELECT * FROM observations WHERE id < $2 AND tenant = $1 ORDER BY id DESC LIMIT $3;

-- name: work_between
-- Each tenant's, in the columns of a period. A chain counts once, when its last stage is done or
-- any stage fails, and is timed from when it was added.
SELECT 0, tenant, 0, CAST(sum(rounds) AS BIGINT), CAST(sum(assigned) AS BIGINT),
    CAST(sum(rejected) AS BIGINT), max(unused), CAST(sum(completed) AS BIGINT),
    CAST(sum(failed) AS BIGINT), coalesce(sum(seconds), 0)
FROM (
    SELECT tenant, count(*) AS rounds, sum(assigned) AS assigned, sum(rejected) AS rejected,
        max(unused_slots) AS unused, 0 AS completed, 0 AS failed, 0.0 AS seconds
    FROM rounds WHERE started_at >= $1 AND started_at < $2 GROUP BY tenant
    UNION ALL
    SELECT tenant, 0, 0, 0, 0,
        count(*) FILTER (WHERE state = 'done' AND (chain IS NULL OR chain = id)),
        count(*) FILTER (WHERE state = 'failed'),
        sum(finished_at - created_at) FILTER (WHERE state = 'done' AND (chain IS NULL OR chain = id))
    FROM tasks WHERE finished_at >= $1 AND finished_at < $2
    AND NOT EXISTS (SELECT 1 FROM staged_imports WHERE tasks.id - first_task BETWEEN 0 AND written - 1)
    GROUP BY tenant
) AS work GROUP BY tenant;

-- name: first_work_since
SELECT min(at) FROM (
    SELECT min(started_at) AS at FROM rounds WHERE started_at >= $1
    UNION ALL
    SELECT min(finished_at) FROM tasks WHERE finished_at >= $1
) AS firsts;

-- name: rollups_between
SELECT (SELECT min(started_at) FROM rollups WHERE started_at BETWEEN $1 AND $2),
    (SELECT max(started_at) FROM rollups WHERE started_at BETWEEN $1 AND $2);

-- name: rollup_totals
SELECT 0, tenant, 0, CAST(sum(rounds) AS BIGINT), CAST(sum(assigned) AS BIGINT),
    CAST(sum(rejected) AS BIGINT), max(most_unused), CAST(sum(completed) AS BIGINT),
    CAST(sum(failed) AS BIGINT), sum(seconds)
FROM rollups WHERE tenant = $1 AND started_at BETWEEN $2 AND $3 GROUP BY tenant;

-- name: rollup_at
SELECT * FROM rollups WHERE tenant = $1 AND started_at = $2;

-- name: lease_waits
SELECT started_at - ready_at FROM leases WHERE tenant = $1 ORDER BY id DESC LIMIT $2;

-- name: collision_totals
SELECT count(*), coalesce(sum(coalesce(ended_at, $3) - started_at), 0) FROM collisions
WHERE tenant = $1 AND coalesce(ended_at, $3) >= $2;

-- name: forgettable_tasks
-- An imported task stays, so that importing its file again still adds nothing. So does a failed
-- task that has parked another, and a stage whose chain may yet send work back to it.
SELECT id FROM tasks WHERE finished_at < $1 AND source IS NULL
AND NOT EXISTS (SELECT 1 FROM edges WHERE prerequisite = tasks.id AND wait <> 'over')
AND NOT EXISTS (
    SELECT 1 FROM tasks AS stages WHERE stages.chain = tasks.chain
    AND coalesce(stages.finished_at, $1) >= $1
)
LIMIT $2;

-- name: forget_edges
DELETE FROM edges WHERE task = ANY($1) OR prerequisite = ANY($1);

-- name: forget_leases
DELETE FROM leases WHERE task = ANY($1);

-- name: forget_tasks
DELETE FROM tasks WHERE id = ANY($1);

-- name: forget_rounds
DELETE FROM rounds WHERE id IN (SELECT id FROM rounds WHERE started_at < $1 LIMIT $2);

-- name: forget_rollups
DELETE FROM rollups WHERE id IN (SELECT id FROM rollups WHERE started_at < $1 LIMIT $2);

-- name: forget_deliveries
DELETE FROM deliveries WHERE id IN (SELECT id FROM deliveries WHERE landed_at < $1 LIMIT $2);

-- name: forget_collisions
DELETE FROM collisions WHERE id IN (SELECT id FROM collisions WHERE ended_at < $1 LIMIT $2);

-- name: forget_signals
DELETE FROM signals WHERE id IN (SELECT id FROM signals WHERE ended_at < $1 LIMIT $2);

-- name: forget_observations
DELETE FROM observations WHERE id IN (SELECT id FROM observations WHERE resolved_at < $1 LIMIT $2);

-- name: resident_base_checks
SELECT * FROM base_checks ORDER BY id;

-- name: resident_fix_tasks
SELECT * FROM fix_tasks ORDER BY id;

-- name: resident_fix_deliveries
SELECT * FROM fix_deliveries ORDER BY id;
