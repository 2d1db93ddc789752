"""Calls to GitHub's REST API."""
