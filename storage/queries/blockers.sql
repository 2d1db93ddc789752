-- name: resident_branches
SELECT * FROM branches WHERE active ORDER BY id;

-- name: resident_boards
SELECT * FROM boards ORDER BY id;

-- name: any_board
-- It also runs on a database that has yet to be migrated.
SELECT id FROM boards LIMIT 1;

-- name: resident_sightings
SELECT * FROM sightings ORDER BY id;

-- name: resident_postings
SELECT * FROM postings WHERE state <> 'done' ORDER BY id;

-- name: resident_episodes
SELECT * FROM episodes WHERE closed_at IS NULL ORDER BY id;

-- name: resident_reporters
SELECT * FROM reporters WHERE turn <> 'done' ORDER BY id;

-- name: resident_tenures
SELECT * FROM tenures WHERE ended_at IS NULL ORDER BY id;

-- name: tenures_of
SELECT * FROM tenures WHERE reporter_id = $1 ORDER BY id;

-- name: earlier_episode
-- A blocker's latest episode but $4. The branch's id is 0 for any blocker but red main.
SELECT * FROM episodes
WHERE tenant = $1 AND key = $2 AND COALESCE(branch_id, 0) = $3
ORDER BY id DESC LIMIT 1 OFFSET $4;

-- name: timeline
SELECT * FROM timeline WHERE episode_id = $1 ORDER BY id DESC LIMIT $2;

-- name: resident_causes
SELECT * FROM causes WHERE NOT is_over ORDER BY id;

-- name: resident_reverts
SELECT * FROM reverts ORDER BY id;

-- name: cause_of
SELECT * FROM causes WHERE episode_id = $1;
