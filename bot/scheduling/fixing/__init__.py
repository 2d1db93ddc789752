"""Getting a red main fixed: hearing of it from a lander, finding a fixer, and landing the fix."""
