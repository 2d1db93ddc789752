"""Driving git, through its own command line."""
