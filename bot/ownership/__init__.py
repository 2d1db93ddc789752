"""One owner per blocker: on this seat, and among the seats that share a board."""
