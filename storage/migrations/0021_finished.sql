-- What finished here, a chain once. Without it, one bulk cancel or import would slow Home all day.
CREATE INDEX tasks_finished_here ON tasks (tenant, state, finished_at)
WHERE (state = 'failed' OR (state = 'done' AND (chain IS NULL OR chain = id)))
AND (source IS NULL OR finished_at > created_at);
