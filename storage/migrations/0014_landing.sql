ALTER TABLE projects ADD COLUMN approve_landings BOOLEAN NOT NULL DEFAULT FALSE;

ALTER TABLE reservations ADD COLUMN lander BIGINT;
ALTER TABLE reservations ADD COLUMN moved_at DOUBLE PRECISION;
ALTER TABLE reservations ADD COLUMN told TEXT;
CREATE UNIQUE INDEX turns_by_lander ON reservations (id, lander);

-- A branch's turn has one reservation, so this key admits only one lander's leases to it.
CREATE TABLE landings (
    id BIGINT PRIMARY KEY REFERENCES leases DEFERRABLE INITIALLY DEFERRED,
    turn BIGINT NOT NULL,
    lander BIGINT NOT NULL,
    place BIGINT,
    runs TEXT,
    FOREIGN KEY (turn, lander) REFERENCES reservations (id, lander) DEFERRABLE INITIALLY DEFERRED
);

CREATE TABLE deliveries (
    id BIGINT PRIMARY KEY,
    tenant TEXT NOT NULL,
    landed_at DOUBLE PRECISION NOT NULL,
    rounds BIGINT NOT NULL,
    seconds DOUBLE PRECISION NOT NULL,
    authoring DOUBLE PRECISION NOT NULL,
    review DOUBLE PRECISION NOT NULL,
    people DOUBLE PRECISION NOT NULL,
    landing DOUBLE PRECISION NOT NULL
);
CREATE INDEX deliveries_by_tenant ON deliveries (tenant, landed_at);
CREATE INDEX deliveries_by_age ON deliveries (landed_at);

CREATE TABLE digests (
    id BIGINT PRIMARY KEY,
    person TEXT NOT NULL,
    due_at DOUBLE PRECISION NOT NULL,
    pause DOUBLE PRECISION NOT NULL,
    landed BIGINT NOT NULL,
    items TEXT NOT NULL
);
