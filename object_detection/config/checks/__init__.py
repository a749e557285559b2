"""Checks of a parsed config that need no other file."""
