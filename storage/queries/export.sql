-- name: won_tenures_after
SELECT tenures.* FROM tenures JOIN episodes ON episodes.id = tenures.episode_id
WHERE episodes.branch_id = $1 AND tenures.id > $2 AND tenures.phase IN ('working', 'verifying')
ORDER BY tenures.id LIMIT $3;
