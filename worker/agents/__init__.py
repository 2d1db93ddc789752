"""Driving coding agents: one small interface, and an adapter for each."""
