"""What each run printed.

# Logs of runs

Output appears within about a second, without escape codes. A run's first and last 512 KiB are kept,
for `ONELANE_RETENTION_DAYS`, and the oldest go first when the hub is full. At most 128 kB a second
is sent, and the command never waits. What is unsent is lost if the worker is killed, or if the hub
cannot be reached when the run ends.
"""
