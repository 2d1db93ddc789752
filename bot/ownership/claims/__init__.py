"""BRIDGE CLAIM v1 messages, what hubs add to them, and what a board that holds them says."""
