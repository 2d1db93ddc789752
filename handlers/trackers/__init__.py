"""Other tools' backlogs, as records to import. `recognition.read` is the way in."""
