"""What follows from a run's result."""
