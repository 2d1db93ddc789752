"""The HTTP door.

# HTTP

Every verb is `POST /v1/commands/NAME`, with slashes for spaces, and its options in a JSON object:
`--dry-run` is `"dry_run": true`. The answer comes after the commit, with the result's fields, a
`message` and an `exit_code`. `GET /openapi.json` describes each one, and the REST routes under
`/v1/tasks`, `/v1/events`, `/v1/agents`, `/v1/leases` and `/v1/redmain`.

**Lists** take `limit` and `cursor`. Pass the cursor back until it is null. That of `task events`
never is, and `has_more` says whether to ask again at once.

**Waits.** A verb that takes `wait` answers early when there is news. It may also do so when the hub
is stopping or short of connections, so always read the answer. Routers cut silent requests, so
after 20 s the hub sends the status 200 and then spaces. Look for `error` in the body of a slow 200.

**Retries.** Send an `Idempotency-Key` of up to 255 ASCII characters, the same for each try of one
write. For two days, a repeat gets the first answer and changes nothing. Permission to work is never
replayed: a report gets the present verdict, and a heartbeat, fetch or renewal runs again. A refused
call does not use up its key.

**Errors** are `{"error": {"code", "message"}}`. Match on the code.

| Status | Code | Meaning |
|---|---|---|
| 400 | `invalid` | A value or the JSON is wrong |
| 401 | `unauthorized` | The token is missing, unknown or revoked, or its run is over |
| 403 | `forbidden` | The token's role, names or tenant do not allow it |
| 404, 405 | `not_found`, `method_not_allowed` | No such thing, path or method |
| 409 | `stale` | The lease or claim is over. Stop work on it |
| 409 | `refused`, `too_late` | The state does not allow it; a lander is already pushing it |
| 413 | `too_large` | It is past a limit |
| 422 | `key_reused` | The key belongs to another request |
| 500 | `internal` | A fault in the hub. Its log has the cause |
| 503 | `unavailable` | The hub could not check. Retry with the same key |

With `--json`, the command line prints the same answers and errors on standard output. It adds the
codes `usage`, `unreachable`, `invalid_file`, `unreadable`, `unwritable`, `no_settings`, `database`,
`cannot_work`, `cannot_install` and `error`.
"""
