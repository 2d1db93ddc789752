"""Reading CI, and deciding whether a branch is red."""
