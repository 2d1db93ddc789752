"""`onelane up`: a hub, the guard, workers and a lander, run as one for a repository."""
