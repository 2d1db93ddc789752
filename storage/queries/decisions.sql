-- name: resident_task_threads
SELECT * FROM task_threads ORDER BY id;

-- name: tasks_failed_since
-- The last two conditions let the planner use the index tasks_finished_here.
SELECT * FROM tasks WHERE tenant = $1 AND finished_at >= $2 AND state = 'failed'
AND (state = 'failed' OR (state = 'done' AND (chain IS NULL OR chain = id)))
AND (source IS NULL OR finished_at > created_at) ORDER BY finished_at DESC LIMIT $3;
