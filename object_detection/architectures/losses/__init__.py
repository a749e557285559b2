"""Target assignment and losses."""
