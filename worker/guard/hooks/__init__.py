"""Putting the guard where git and coding agents will call it: in a checkout, or for one run."""
