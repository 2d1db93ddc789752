"""Verbs on the allocator as a whole."""
