"""What `status` and `report` say about a run."""
