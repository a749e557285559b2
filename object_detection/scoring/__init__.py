"""Loads trained models of any form, and scores them on the same images."""
