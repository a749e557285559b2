"""Optimizers, the step's graph, devices and the training loop."""
