"""Searches for configs on which this trainer and TF1 differ."""
