"""Tasks that are added again and again, on a calendar or at an interval."""
