"""The calls that only a lander makes."""
