"""The helper that scripts which write records import. The trainer itself does not use it."""
