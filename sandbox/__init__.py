"""Loopback stand-ins for Slack, GitHub and a model, for the demo and the tests."""
