"""Fitting a new config to a labelled set, for `init`."""
