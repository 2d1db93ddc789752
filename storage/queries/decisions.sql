-- name: resident_task_threads
SELECT * FROM task_threads ORDER BY id;

-- name: tasks_failed_since
-- The first condition on the state lets the planner use the index of such tasks.
SELECT * FROM tasks WHERE tenant = $1 AND state IN ('failed', 'cancelled') AND state = 'failed'
AND finished_at >= $2 ORDER BY id DESC LIMIT $3;
