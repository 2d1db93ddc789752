-- A task's live lease is what makes it leased, so its own row stays as it was.
UPDATE tasks SET state = 'open' WHERE finished_at IS NULL AND state = 'leased';
