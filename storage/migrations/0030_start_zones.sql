ALTER TABLE tasks ADD COLUMN start_zone TEXT;

CREATE INDEX occurrences_of_tasks ON occurrences (task);
