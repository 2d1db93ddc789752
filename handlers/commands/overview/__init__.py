"""Verbs that say how the work stands as a whole."""
