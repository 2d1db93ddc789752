"""A card and a thread for each chain that is asked for in Slack."""
