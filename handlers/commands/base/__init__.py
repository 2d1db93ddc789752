"""What every verb is made of: its declaration, its arguments and its answer."""
