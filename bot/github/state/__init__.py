"""What is remembered of each watched branch, and the rule that gives its colour. No I/O."""
