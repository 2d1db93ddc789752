"""What people are asked and told about their tasks."""
