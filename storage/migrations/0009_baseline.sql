-- The oldest schema that was released. That release reached it in nine steps, and expects to find
-- each one listed, so it can still open a backup that a later one takes before upgrading.
INSERT INTO migrations VALUES (1), (2), (3), (4), (5), (6), (7), (8);

-- One row, which every transaction locks first.
CREATE TABLE seat (
    id BIGINT PRIMARY KEY CHECK (id = 1),
    revision BIGINT NOT NULL
);
INSERT INTO seat VALUES (1, 0);

-- A ring of recent commits, from which other replicas catch up.
CREATE TABLE commits (
    slot BIGINT PRIMARY KEY,
    revision BIGINT NOT NULL,
    last_ids TEXT NOT NULL,
    touched TEXT
);

CREATE TABLE replicas (
    id BIGINT PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    seat TEXT NOT NULL,
    seen_at DOUBLE PRECISION NOT NULL,
    term BIGINT,
    sending TEXT NOT NULL
);
CREATE UNIQUE INDEX one_leader ON replicas (seat) WHERE term IS NOT NULL;

CREATE TABLE notices (
    id BIGINT PRIMARY KEY,
    address TEXT,
    text TEXT NOT NULL,
    blocks TEXT,
    due_at DOUBLE PRECISION,
    created_at DOUBLE PRECISION NOT NULL,
    attempts BIGINT NOT NULL,
    topic TEXT,
    version BIGINT NOT NULL,
    channel TEXT,
    ts TEXT,
    buttons TEXT
);
CREATE UNIQUE INDEX one_bulletin_per_topic ON notices (topic) WHERE topic IS NOT NULL;

CREATE TABLE alarms (
    id BIGINT PRIMARY KEY,
    name TEXT NOT NULL,
    subject TEXT NOT NULL,
    text TEXT NOT NULL,
    raised_at DOUBLE PRECISION NOT NULL,
    cleared_at DOUBLE PRECISION
);
CREATE UNIQUE INDEX one_open_alarm ON alarms (name, subject) WHERE cleared_at IS NULL;

CREATE TABLE receipts (
    id BIGINT PRIMARY KEY,
    account TEXT NOT NULL,
    key TEXT NOT NULL,
    answer TEXT NOT NULL,
    created_at DOUBLE PRECISION NOT NULL,
    UNIQUE (account, key)
);
CREATE INDEX receipts_by_age ON receipts (created_at);

-- What Slack said at the last start, for a start while it is down.
CREATE TABLE recollections (
    id BIGINT PRIMARY KEY,
    question TEXT NOT NULL UNIQUE,
    answer TEXT NOT NULL
);

CREATE TABLE boards (
    id BIGINT PRIMARY KEY,
    channel TEXT NOT NULL,
    tenant TEXT NOT NULL,
    repository TEXT,
    branch TEXT,
    workspace_url TEXT NOT NULL,
    active BOOLEAN NOT NULL,
    cold BOOLEAN NOT NULL,
    read_at DOUBLE PRECISION NOT NULL,
    thorough_at DOUBLE PRECISION NOT NULL,
    read_wanted_at DOUBLE PRECISION,
    retry_at DOUBLE PRECISION NOT NULL,
    failing_since DOUBLE PRECISION,
    failure TEXT
);
CREATE UNIQUE INDEX one_board_per_channel ON boards (channel) WHERE active;

CREATE TABLE sightings (
    id BIGINT PRIMARY KEY,
    board_id BIGINT NOT NULL REFERENCES boards DEFERRABLE INITIALLY DEFERRED,
    ts TEXT NOT NULL,
    thread_ts TEXT NOT NULL,
    author TEXT NOT NULL,
    source TEXT NOT NULL,
    claim TEXT NOT NULL,
    digest TEXT NOT NULL,
    voided BOOLEAN NOT NULL,
    event_ts TEXT NOT NULL,
    heard_at DOUBLE PRECISION NOT NULL,
    UNIQUE (board_id, ts)
);

CREATE TABLE episodes (
    id BIGINT PRIMARY KEY,
    tenant TEXT NOT NULL,
    key TEXT NOT NULL,
    board_id BIGINT REFERENCES boards DEFERRABLE INITIALLY DEFERRED,
    opened_at DOUBLE PRECISION NOT NULL,
    opened_by TEXT,
    why TEXT NOT NULL,
    stops TEXT NOT NULL,
    until DOUBLE PRECISION,
    sha TEXT,
    item TEXT,
    named BOOLEAN NOT NULL,
    ref TEXT,
    branch TEXT,
    pr BIGINT,
    vacancy TEXT NOT NULL,
    offered_to BIGINT,
    offered_until DOUBLE PRECISION,
    failures BIGINT NOT NULL,
    retry_at DOUBLE PRECISION NOT NULL,
    ownerless_at DOUBLE PRECISION,
    first_owned_at DOUBLE PRECISION,
    closed_at DOUBLE PRECISION,
    ending TEXT
);
CREATE UNIQUE INDEX one_open_episode_per_blocker
    ON episodes (tenant, key, COALESCE(board_id, 0)) WHERE closed_at IS NULL;
CREATE INDEX episodes_by_blocker ON episodes (tenant, key, id);
CREATE INDEX episodes_by_opening ON episodes (tenant, opened_at);

CREATE TABLE reporters (
    id BIGINT PRIMARY KEY,
    episode_id BIGINT NOT NULL REFERENCES episodes DEFERRABLE INITIALLY DEFERRED,
    lane TEXT NOT NULL,
    account TEXT NOT NULL,
    is_person BOOLEAN NOT NULL,
    address TEXT,
    reported_at DOUBLE PRECISION NOT NULL,
    turn TEXT NOT NULL,
    has_owned BOOLEAN NOT NULL,
    expects TEXT,
    awaits_board BIGINT,
    UNIQUE (episode_id, lane, account)
);

CREATE TABLE tenures (
    id BIGINT PRIMARY KEY,
    episode_id BIGINT NOT NULL REFERENCES episodes DEFERRABLE INITIALLY DEFERRED,
    reporter_id BIGINT NOT NULL REFERENCES reporters DEFERRABLE INITIALLY DEFERRED,
    lane TEXT NOT NULL,
    started_at DOUBLE PRECISION NOT NULL,
    phase TEXT NOT NULL,
    phase_at DOUBLE PRECISION NOT NULL,
    alive_at DOUBLE PRECISION NOT NULL,
    forced BOOLEAN NOT NULL,
    trouble TEXT,
    deadline DOUBLE PRECISION,
    asked_at DOUBLE PRECISION,
    pr BIGINT,
    contested_at DOUBLE PRECISION,
    duplicate_at DOUBLE PRECISION,
    kept BOOLEAN NOT NULL,
    ended_at DOUBLE PRECISION,
    ending TEXT
);
CREATE UNIQUE INDEX one_owner_per_episode ON tenures (episode_id) WHERE ended_at IS NULL;

CREATE TABLE postings (
    id BIGINT PRIMARY KEY,
    board_id BIGINT NOT NULL REFERENCES boards DEFERRABLE INITIALLY DEFERRED,
    tenure_id BIGINT REFERENCES tenures DEFERRABLE INITIALLY DEFERRED,
    item TEXT NOT NULL,
    state TEXT NOT NULL,
    until DOUBLE PRECISION NOT NULL,
    written_at DOUBLE PRECISION NOT NULL,
    ts TEXT,
    beat_at DOUBLE PRECISION NOT NULL,
    retry_at DOUBLE PRECISION NOT NULL,
    release_at DOUBLE PRECISION,
    seen BOOLEAN NOT NULL,
    buried BIGINT NOT NULL,
    counted_to TEXT NOT NULL
);

CREATE TABLE timeline (
    id BIGINT PRIMARY KEY,
    episode_id BIGINT NOT NULL REFERENCES episodes DEFERRABLE INITIALLY DEFERRED,
    at DOUBLE PRECISION NOT NULL,
    kind TEXT NOT NULL,
    lane TEXT,
    detail TEXT NOT NULL,
    ref TEXT
);
CREATE INDEX timeline_by_episode ON timeline (episode_id, id);

CREATE TABLE projects (
    id BIGINT PRIMARY KEY,
    tenant TEXT NOT NULL,
    name TEXT NOT NULL,
    active BOOLEAN NOT NULL,
    repository TEXT,
    branch TEXT,
    UNIQUE (tenant, name)
);

CREATE TABLE agents (
    id BIGINT PRIMARY KEY,
    tenant TEXT NOT NULL,
    name TEXT NOT NULL,
    account TEXT NOT NULL,
    is_person BOOLEAN NOT NULL,
    seen_at DOUBLE PRECISION NOT NULL,
    profile TEXT NOT NULL,
    hints TEXT NOT NULL,
    slots BIGINT NOT NULL,
    fresh BOOLEAN NOT NULL,
    healthy BOOLEAN NOT NULL,
    vetted BOOLEAN NOT NULL,
    generation TEXT,
    past_generations TEXT NOT NULL,
    left_at DOUBLE PRECISION,
    UNIQUE (tenant, name)
);

CREATE TABLE tasks (
    id BIGINT PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,
    tenant TEXT NOT NULL,
    title TEXT NOT NULL,
    terms TEXT NOT NULL,
    creator TEXT NOT NULL,
    created_at DOUBLE PRECISION NOT NULL,
    ready_at DOUBLE PRECISION NOT NULL,
    body TEXT NOT NULL,
    metadata TEXT,
    priority BIGINT NOT NULL,
    join_policy TEXT NOT NULL,
    max_attempts BIGINT NOT NULL,
    source TEXT,
    chain BIGINT,
    hold TEXT,
    unresolved TEXT,
    state TEXT NOT NULL,
    finished_at DOUBLE PRECISION,
    version BIGINT NOT NULL,
    attempts BIGINT NOT NULL,
    refusals BIGINT NOT NULL,
    refunds BIGINT NOT NULL,
    not_before DOUBLE PRECISION,
    history TEXT
);
CREATE UNIQUE INDEX one_task_per_source ON tasks (tenant, source) WHERE source IS NOT NULL;
CREATE INDEX tasks_by_chain ON tasks (chain) WHERE chain IS NOT NULL;
CREATE INDEX tasks_by_finish ON tasks (finished_at);
CREATE INDEX tasks_set_aside ON tasks (tenant, id)
WHERE finished_at IS NULL AND (hold IS NOT NULL OR unresolved IS NOT NULL);
-- Few tasks end this way, so a task that is leased or completed never touches it.
CREATE INDEX tasks_given_up ON tasks (tenant, id) WHERE state IN ('failed', 'cancelled');

-- A row lasts only while an import is being written, or undone.
CREATE TABLE intakes (
    id BIGINT PRIMARY KEY,
    tenant TEXT NOT NULL UNIQUE,
    first_task BIGINT NOT NULL,
    written BIGINT NOT NULL,
    expires_at DOUBLE PRECISION NOT NULL
);

CREATE TABLE edges (
    id BIGINT PRIMARY KEY,
    task BIGINT NOT NULL REFERENCES tasks DEFERRABLE INITIALLY DEFERRED,
    prerequisite BIGINT NOT NULL REFERENCES tasks DEFERRABLE INITIALLY DEFERRED,
    wait TEXT NOT NULL,
    UNIQUE (task, prerequisite),
    CHECK (task <> prerequisite)
);
CREATE INDEX edges_by_prerequisite ON edges (prerequisite);

CREATE TABLE leases (
    id BIGINT PRIMARY KEY,
    tenant TEXT NOT NULL,
    task BIGINT NOT NULL REFERENCES tasks DEFERRABLE INITIALLY DEFERRED,
    agent BIGINT NOT NULL, -- agents are never deleted, so a foreign key would only slow each lease
    slot BIGINT NOT NULL,
    project TEXT NOT NULL,
    resources TEXT,
    version BIGINT NOT NULL,
    ready_at DOUBLE PRECISION NOT NULL,
    started_at DOUBLE PRECISION NOT NULL,
    expires_at DOUBLE PRECISION NOT NULL,
    asked BOOLEAN NOT NULL,
    ended_at DOUBLE PRECISION,
    outcome TEXT,
    evidence TEXT
);
CREATE UNIQUE INDEX one_live_lease_per_task ON leases (task) WHERE ended_at IS NULL;
CREATE UNIQUE INDEX one_live_lease_per_slot ON leases (agent, slot) WHERE ended_at IS NULL;
CREATE INDEX leases_by_task ON leases (task);

-- A row lasts only while the resource is held.
CREATE TABLE reservations (
    id BIGINT PRIMARY KEY,
    tenant TEXT NOT NULL,
    resource TEXT NOT NULL,
    lease BIGINT NOT NULL REFERENCES leases DEFERRABLE INITIALLY DEFERRED,
    task BIGINT NOT NULL REFERENCES tasks DEFERRABLE INITIALLY DEFERRED,
    UNIQUE (tenant, resource)
);

CREATE TABLE rounds (
    id BIGINT PRIMARY KEY,
    tenant TEXT NOT NULL,
    version BIGINT NOT NULL,
    started_at DOUBLE PRECISION NOT NULL,
    seconds DOUBLE PRECISION NOT NULL,
    ready BIGINT NOT NULL,
    free_slots BIGINT NOT NULL,
    first_lease BIGINT NOT NULL,
    assigned BIGINT NOT NULL,
    rejected BIGINT NOT NULL,
    unused_slots BIGINT NOT NULL,
    hit_limit BOOLEAN NOT NULL,
    waiting TEXT NOT NULL,
    unmatched TEXT NOT NULL,
    rejections TEXT NOT NULL
);
CREATE INDEX rounds_by_start ON rounds (started_at);

CREATE TABLE periods (
    id BIGINT PRIMARY KEY,
    tenant TEXT NOT NULL,
    started_at DOUBLE PRECISION NOT NULL,
    rounds BIGINT NOT NULL,
    assigned BIGINT NOT NULL,
    rejected BIGINT NOT NULL,
    most_unused BIGINT NOT NULL,
    completed BIGINT NOT NULL,
    failed BIGINT NOT NULL,
    seconds DOUBLE PRECISION NOT NULL,
    UNIQUE (tenant, started_at)
);
CREATE INDEX periods_by_start ON periods (started_at);

CREATE TABLE collisions (
    id BIGINT PRIMARY KEY,
    tenant TEXT NOT NULL,
    resource TEXT NOT NULL,
    holder TEXT NOT NULL,
    waiter TEXT NOT NULL,
    started_at DOUBLE PRECISION NOT NULL,
    ended_at DOUBLE PRECISION
);
CREATE UNIQUE INDEX one_open_collision ON collisions (waiter) WHERE ended_at IS NULL;

CREATE TABLE signals (
    id BIGINT PRIMARY KEY,
    tenant TEXT NOT NULL,
    subject TEXT NOT NULL,
    task_id TEXT NOT NULL,
    started_at DOUBLE PRECISION NOT NULL,
    level BIGINT NOT NULL,
    ended_at DOUBLE PRECISION
);
CREATE UNIQUE INDEX one_open_signal ON signals (tenant, subject) WHERE ended_at IS NULL;

CREATE TABLE observations (
    id BIGINT PRIMARY KEY,
    tenant TEXT NOT NULL,
    agent BIGINT NOT NULL REFERENCES agents DEFERRABLE INITIALLY DEFERRED,
    project TEXT NOT NULL,
    condition TEXT NOT NULL,
    detail TEXT NOT NULL,
    task_id TEXT NOT NULL,
    seen_at DOUBLE PRECISION NOT NULL,
    times BIGINT NOT NULL,
    preparation BIGINT,
    resolved_at DOUBLE PRECISION
);
CREATE UNIQUE INDEX one_open_observation ON observations (agent, project, condition)
WHERE resolved_at IS NULL;

CREATE TABLE strikes (
    id BIGINT PRIMARY KEY,
    tenant TEXT NOT NULL,
    task BIGINT NOT NULL,
    agent BIGINT NOT NULL,
    project TEXT NOT NULL,
    needs TEXT NOT NULL,
    struck_at DOUBLE PRECISION NOT NULL
);

-- A token's secret is never stored. It is random, so a plain digest is as good as a slow hash.
CREATE TABLE tokens (
    id BIGINT PRIMARY KEY,
    name TEXT NOT NULL,
    digest TEXT NOT NULL UNIQUE,
    role BIGINT NOT NULL,
    tenant TEXT NOT NULL,
    trust BIGINT NOT NULL,
    confinement TEXT,
    names TEXT,
    origin TEXT NOT NULL,
    created_at DOUBLE PRECISION NOT NULL,
    revoked_at DOUBLE PRECISION
);
CREATE UNIQUE INDEX one_live_token_per_name ON tokens (tenant, name, origin) WHERE revoked_at IS NULL;

CREATE TABLE branches (
    id BIGINT PRIMARY KEY,
    board_id BIGINT NOT NULL UNIQUE REFERENCES boards DEFERRABLE INITIALLY DEFERRED,
    repository TEXT NOT NULL,
    rules TEXT NOT NULL,
    name TEXT,
    url TEXT NOT NULL,
    colour TEXT,
    read_at DOUBLE PRECISION,
    read_trouble TEXT,
    write_trouble TEXT,
    list_trouble TEXT,
    reads_wanted BIGINT NOT NULL,
    newest_run BIGINT NOT NULL,
    head_at DOUBLE PRECISION NOT NULL,
    rewound_to TEXT,
    reported_sha TEXT,
    must_pass TEXT,
    landed TEXT,
    named_pr BIGINT,
    passed TEXT NOT NULL,
    dequeued TEXT NOT NULL
);

CREATE TABLE chain_links (
    id BIGINT PRIMARY KEY,
    board_id BIGINT NOT NULL REFERENCES boards DEFERRABLE INITIALLY DEFERRED,
    commit_data TEXT NOT NULL
);

CREATE TABLE gate_heads (
    id BIGINT PRIMARY KEY,
    board_id BIGINT NOT NULL REFERENCES boards DEFERRABLE INITIALLY DEFERRED,
    sha TEXT NOT NULL,
    place TEXT NOT NULL,
    pulls TEXT NOT NULL,
    settled TEXT,
    shown TEXT,
    checked_at DOUBLE PRECISION NOT NULL,
    deferred_to TEXT,
    repairs BIGINT NOT NULL,
    contradicted_at DOUBLE PRECISION,
    UNIQUE (board_id, sha)
);

CREATE TABLE reruns (
    id BIGINT PRIMARY KEY,
    board_id BIGINT NOT NULL REFERENCES boards DEFERRABLE INITIALLY DEFERRED,
    run BIGINT NOT NULL,
    name TEXT NOT NULL,
    address TEXT
);

CREATE TABLE mints (
    id BIGINT PRIMARY KEY,
    episode_id BIGINT NOT NULL UNIQUE REFERENCES episodes DEFERRABLE INITIALLY DEFERRED,
    task BIGINT,
    lease BIGINT,
    reporter BIGINT,
    failures BIGINT NOT NULL,
    stopped BOOLEAN NOT NULL
);
