"""Blockers in Slack: their cards, and the claims in a board's channel."""
