"""Running a command for as long as a lease or a claim allows it, and no longer."""
