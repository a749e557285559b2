"""What the trainer does besides taking steps. session.py lists the hooks in order."""
