"""Writing, restoring and deleting checkpoints."""
