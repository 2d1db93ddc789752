"""Verbs on schedules, and reading the times that people type."""
