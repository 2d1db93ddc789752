"""BRIDGE CLAIM v1 messages, and what a board that holds them says."""
