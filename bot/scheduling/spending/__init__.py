"""What runs use, and stopping at a budget or a usage limit."""
