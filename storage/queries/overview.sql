-- name: some_edges_of
SELECT * FROM edges WHERE task = ANY($1) LIMIT $2;

-- name: some_edges_to
SELECT * FROM edges WHERE prerequisite = ANY($1) LIMIT $2;

-- name: landed_between
SELECT count(*) FROM deliveries WHERE tenant = $1 AND landed_at >= $2 AND landed_at < $3;

-- name: times_to_main_between
SELECT seconds FROM deliveries WHERE tenant = $1 AND landed_at >= $2 AND landed_at < $3
ORDER BY landed_at DESC LIMIT $4;

-- name: reds_since
SELECT opened_at, closed_at FROM episodes
WHERE tenant = $1 AND branch_id IS NOT NULL AND coalesce(closed_at, $2) >= $2
AND coalesce(ending, '') <> 'dismissed' ORDER BY opened_at;
