"""Writing a trained model for other programs, and running what was written."""
