"""Tasks that are added again and again, on a calendar or at an interval.

# Schedules

- Past or ambiguous times are refused. An interval first runs at `--at`, or after one interval.
- Each run is added once, even across restarts and replicas, in the project's current pipeline.
  After downtime, one run is made. Only the latest can be retried.
- Cron lines and whole days follow the local clock. A time that daylight saving repeats runs once,
  unless it is hourly, and one that it skips runs an hour late.
- Tasks get their creator's current rights. A revoked token pauses its schedules, and whoever
  resumes them takes them over.
- A non-member may have five. Each of their tasks needs approval, and refusing one pauses its
  schedule. A running command may use `--at`, but not `--every`.
- Backups and `task export` include schedules. `task import` adds the missing ones, as yours.
"""
