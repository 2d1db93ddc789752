"""Tasks: what they are, the graph between them, their history, and importing them."""
