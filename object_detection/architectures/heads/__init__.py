"""The output layers of one-stage and two-stage detectors."""
