-- name: episode_recap
SELECT
    (SELECT count(*) FROM timeline WHERE episode_id = $1 AND kind = 'turned_away'),
    (SELECT lane FROM timeline WHERE episode_id = $1 AND kind = 'assigned' ORDER BY id DESC LIMIT 1),
    (SELECT min(at) FROM timeline WHERE episode_id = $1 AND kind = 'assigned');

-- name: episode_spans
-- Red main's episodes if $3 is true, and the other blockers' if not.
SELECT opened_at,
    (SELECT min(at) FROM timeline WHERE episode_id = episodes.id AND kind = 'assigned'),
    closed_at, ending,
    (SELECT count(*) FROM timeline WHERE episode_id = episodes.id AND kind = 'turned_away'),
    (SELECT count(DISTINCT lane) FROM timeline WHERE episode_id = episodes.id AND kind = 'turned_away'),
    (SELECT max(at) FROM timeline WHERE episode_id = episodes.id AND kind = 'fixed'),
    fixed_by
FROM episodes
WHERE tenant = $1 AND opened_at >= $2 AND (branch_id IS NOT NULL) = $3
ORDER BY opened_at DESC, id DESC LIMIT $4;

-- name: longest_reds
SELECT COALESCE(item, key), opened_at, closed_at, last_owner, fixed_by, pr,
    causes.failures, commits, is_flake
FROM episodes LEFT JOIN causes ON causes.episode_id = episodes.id
WHERE tenant = $1 AND opened_at >= $2 AND branch_id IS NOT NULL AND ending = 'cleared'
ORDER BY closed_at - opened_at DESC, episodes.id LIMIT $3;

-- name: flaky_jobs
SELECT repository, job, count(*), sum(seconds) FROM flakes WHERE tenant = $1 AND at >= $2
GROUP BY repository, job ORDER BY sum(seconds) DESC, job LIMIT $3;

-- name: tasks_set_aside
SELECT * FROM tasks
WHERE tenant = $1 AND finished_at IS NULL AND (hold IS NOT NULL OR unresolved IS NOT NULL)
AND (hold IS NULL OR hold <> 'issue')
AND NOT EXISTS (SELECT 1 FROM staged_imports WHERE tasks.id - first_task BETWEEN 0 AND written - 1)
ORDER BY id DESC LIMIT $2;

-- name: episode
SELECT * FROM episodes WHERE tenant = $1 AND key = $2 AND id = $3;

-- name: deliveries_since
SELECT * FROM deliveries WHERE tenant = $1 AND landed_at >= $2 ORDER BY landed_at DESC LIMIT $3;

-- name: resident_readers
SELECT * FROM readers ORDER BY id;

-- name: finished_since
-- A chain counts once: when its last stage is done, or any stage fails. What was imported as
-- finished did not finish here. These conditions are those of the index tasks_finished_here.
SELECT * FROM tasks WHERE tenant = $1 AND finished_at >= $2 AND state = $3
AND (state = 'failed' OR (state = 'done' AND (chain IS NULL OR chain = id)))
AND (source IS NULL OR finished_at > created_at)
ORDER BY finished_at DESC, id DESC LIMIT $4;

-- name: finished_count
SELECT count(*) FROM (
    SELECT 1 FROM tasks WHERE tenant = $1 AND finished_at >= $2 AND state = $3
    AND (state = 'failed' OR (state = 'done' AND (chain IS NULL OR chain = id)))
    AND (source IS NULL OR finished_at > created_at) LIMIT $4
) AS finished;

-- name: landed_count
SELECT count(*) FROM (
    SELECT 1 FROM deliveries WHERE tenant = $1 AND landed_at >= $2 LIMIT $3
) AS landed;
