"""The little that the hub and an agent's machine both need. It loads quickly."""
