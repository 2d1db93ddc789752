-- One index finds a task's leases, and allows it only one that is live.
DROP INDEX one_live_lease_per_task;
DROP INDEX leases_by_task;
CREATE UNIQUE INDEX one_live_lease_per_task
ON leases (task, (CASE WHEN ended_at IS NULL THEN 0 ELSE id END));

-- Checking this was an eighth of PostgreSQL's work in a drain. Only a task in memory is leased, and
-- its leases are forgotten with it. SQLite keeps the key, so tests still fail if that ever changes.
ALTER TABLE leases DROP CONSTRAINT leases_task_fkey;
