-- name: resident_watched_branches
SELECT * FROM watched_branches ORDER BY id;

-- name: resident_chain_links
SELECT * FROM chain_links ORDER BY id;

-- name: resident_gate_heads
SELECT * FROM gate_heads ORDER BY id;

-- name: resident_reruns
SELECT * FROM reruns ORDER BY id;

-- name: resident_issue_watches
SELECT * FROM issue_watches ORDER BY id;

-- name: resident_followed_issues
SELECT * FROM followed_issues ORDER BY id;
