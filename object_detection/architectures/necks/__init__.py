"""The layers between a backbone and a head."""
