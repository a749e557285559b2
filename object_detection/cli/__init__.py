"""The object-detection command."""
