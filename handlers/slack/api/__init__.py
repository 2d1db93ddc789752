"""Reaching Slack: its Web API, its socket, and who the hub is there."""
