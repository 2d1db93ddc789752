-- name: resident_log_totals
SELECT * FROM log_totals ORDER BY id;

-- name: log_chunks_after
-- Here and below, only ids are sorted, and not the text.
SELECT * FROM log_chunks WHERE id IN (
    SELECT id FROM (
        SELECT id, sum(weight) OVER (ORDER BY id) - weight AS earlier FROM log_chunks WHERE id IN (
            SELECT id FROM log_chunks WHERE task = ANY($1) AND id > $2 ORDER BY +id LIMIT $3
        )
    ) AS weighed WHERE earlier < CAST($4 AS BIGINT)
) ORDER BY id;

-- name: newest_log_chunks
SELECT * FROM log_chunks WHERE id IN (
    SELECT id FROM log_chunks WHERE task = ANY($1) ORDER BY +id DESC LIMIT $2
) ORDER BY id;

-- name: log_extent_before
SELECT id, ends, place, weight FROM log_chunks WHERE lease = $1 AND place < $2
ORDER BY place DESC LIMIT 1;

-- name: log_extents_between
SELECT id, ends, place, weight FROM log_chunks WHERE lease = $1 AND place >= $2 AND place < $3;

-- name: oldest_log_extents
SELECT id, ends, place, weight FROM (
    SELECT id, ends, place, weight, at FROM log_chunks ORDER BY id LIMIT $2
) AS oldest WHERE at < $1 ORDER BY id;

-- name: forget_log_chunks
DELETE FROM log_chunks WHERE id = ANY($1);
