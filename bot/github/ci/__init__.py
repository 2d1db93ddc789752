"""Reading CI, and deciding whether a branch is red.

# What counts as red on GitHub

| Signal | Means |
|---|---|
| `ci.yml` | A workflow |
| `ci.yml:test` | A job and its matrix, by id or display name |
| `check:buildkite/build`, `status:ci/jenkins` | Other CI |
| `docs.yml?` | One that runs only for some paths |
| `*`, `status:ci/*` | All that match |
| `none` | No CI, so a lander's verify decides |

Each signal's verdict is its newest on the first-parent chain, up to 300 commits back. Main is red
if any has failed, and green when all have passed and the commit that cleared it has finished.

- Cancelled, skipped, scheduled, manual and forks' runs change nothing. Nor does a failing
  `continue-on-error` job, unless that is an expression and the run fails.
- A job that is skipped because one that it needs failed is red, and so is an invalid workflow.
- A failure stops counting when its workflow is deleted, disabled or taken off pushes. After a
  rename or a force push, it must pass again.
- Main is unknown if a signal matches nothing, no workflow is left, or a required check misses three
  pushes for an hour.
- A lane's report lapses if the head has passed, and is believed while there is no verdict.
- Only a first attempt under an hour old is re-run, and not if its workflow has `concurrency` or
  `environment` and a newer run.
"""
