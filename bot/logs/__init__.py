"""What each run printed."""
