-- Few tasks end this way, so a task that is leased or completed never touches it.
CREATE INDEX tasks_given_up ON tasks (tenant, id) WHERE state IN ('failed', 'cancelled');
