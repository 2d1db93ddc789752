"""Verbs on agents and their leases."""
