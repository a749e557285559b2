"""Event files and their budget."""
