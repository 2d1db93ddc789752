"""Telling people: the outbox, alarms, and the courier that delivers them."""
