"""Finding the hub, and calling it."""
