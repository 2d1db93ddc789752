"""App Home and the daily digest: what one person needs to know."""
