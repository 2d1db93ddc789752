-- name: resident_bulk_changes
SELECT * FROM bulk_changes ORDER BY id;

-- name: next_bulk_order
SELECT * FROM bulk_orders ORDER BY id LIMIT 1;

-- name: forget_bulk_orders
DELETE FROM bulk_orders WHERE id IN (SELECT id FROM bulk_orders ORDER BY id LIMIT $1);

-- name: edge_counts
SELECT task, count(*) FROM edges WHERE task = ANY($1) GROUP BY task;
