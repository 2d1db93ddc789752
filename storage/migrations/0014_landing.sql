ALTER TABLE projects ADD COLUMN approve_landings BOOLEAN NOT NULL DEFAULT FALSE;

ALTER TABLE reservations ADD COLUMN lander BIGINT;
ALTER TABLE reservations ADD COLUMN moved_at DOUBLE PRECISION;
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
