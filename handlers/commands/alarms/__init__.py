"""Verbs on alarms."""
