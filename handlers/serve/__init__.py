"""`onelane serve`: a hub's parts and doors, wired together and run."""
