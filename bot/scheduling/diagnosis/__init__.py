"""Why work is waiting, and noticing when it should not be."""
