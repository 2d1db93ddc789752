"""What people and bots write to the hub: mentions, direct messages and replies in threads."""
