"""Labelled issues, as tasks. Only `watcher` and `api` call out; the rest decide."""
