"""A trainer for object detectors in which pipeline.config decides what is saved and deleted."""

__version__ = "0.1.0"
