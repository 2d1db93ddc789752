"""What the doors of a running hub share."""
