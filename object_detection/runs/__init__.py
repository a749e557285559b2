"""The run folder: its checkpoints, ledger, history, scores and event files."""
