"""The writer, its transactions and its tables. Nothing here knows any feature."""
