"""The commit status that holds merges while main is red."""
