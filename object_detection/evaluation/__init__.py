"""The evaluator, metrics and pictures."""
