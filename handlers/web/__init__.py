"""The fleet page: one more door, which shows verbs' answers and presses their buttons."""
