"""Scores a model on labelled images, and draws what it finds."""
