-- name: resident_tokens
SELECT * FROM tokens WHERE revoked_at IS NULL ORDER BY id;

-- name: revoke_token
UPDATE tokens SET revoked_at = $2 WHERE id = $1;

-- name: stop_leasing_to
UPDATE agents SET fresh = FALSE WHERE tenant = $1 AND account = $2;

-- name: resident_credentials
SELECT * FROM credentials ORDER BY id;

-- name: resident_page_sessions
SELECT * FROM page_sessions ORDER BY id;
