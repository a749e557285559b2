"""Finding, reading, writing and deleting checkpoint files."""
