"""Labelled sets as the labelling tools write them, and their way into records."""
