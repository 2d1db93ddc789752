-- name: resident_runs
SELECT * FROM runs WHERE is_live ORDER BY id;

-- name: resident_cost_totals
SELECT * FROM cost_totals WHERE is_latest ORDER BY id;

-- name: resident_project_days
SELECT * FROM project_days ORDER BY id;

-- name: runs_of
SELECT * FROM runs WHERE chain = ANY($1);

-- name: forget_runs
DELETE FROM runs WHERE chain = ANY($1);

-- name: cost_total
SELECT * FROM cost_totals WHERE tenant = $1 AND series = $2 AND name = $3 AND started_at = $4;

-- name: costs_by_period
SELECT CAST(sum(input_tokens) AS BIGINT), CAST(sum(cached_tokens) AS BIGINT),
    CAST(sum(output_tokens) AS BIGINT), sum(dollars),
    CAST(sum(runs) AS BIGINT), CAST(sum(unpriced_runs) AS BIGINT), started_at
FROM cost_totals WHERE tenant = $1 AND series = $2 AND started_at >= $3 AND started_at < $4
GROUP BY started_at ORDER BY started_at;

-- name: costs_between
-- The grouping gives no row, in place of one of nulls, if nothing was spent.
SELECT CAST(sum(input_tokens) AS BIGINT), CAST(sum(cached_tokens) AS BIGINT),
    CAST(sum(output_tokens) AS BIGINT), sum(dollars),
    CAST(sum(runs) AS BIGINT), CAST(sum(unpriced_runs) AS BIGINT)
FROM cost_totals WHERE tenant = $1 AND series = $2 AND started_at >= $3 AND started_at < $4
GROUP BY tenant;

-- name: costs_by_name
SELECT CAST(sum(input_tokens) AS BIGINT), CAST(sum(cached_tokens) AS BIGINT),
    CAST(sum(output_tokens) AS BIGINT), sum(dollars),
    CAST(sum(runs) AS BIGINT), CAST(sum(unpriced_runs) AS BIGINT), name
FROM cost_totals WHERE tenant = $1 AND series = $2 AND started_at >= $3 AND started_at < $4
GROUP BY name;

-- name: cost_of_name
SELECT CAST(sum(input_tokens) AS BIGINT), CAST(sum(cached_tokens) AS BIGINT),
    CAST(sum(output_tokens) AS BIGINT), sum(dollars),
    CAST(sum(runs) AS BIGINT), CAST(sum(unpriced_runs) AS BIGINT)
FROM cost_totals WHERE tenant = $1 AND series = $2 AND name = $3 GROUP BY name;
