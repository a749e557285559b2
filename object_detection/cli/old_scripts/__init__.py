"""The flags of the old trainers' scripts."""
