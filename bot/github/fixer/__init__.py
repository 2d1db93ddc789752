"""Finding an agent to fix a red that nobody has taken."""
