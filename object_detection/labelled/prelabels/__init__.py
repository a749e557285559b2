"""Labels that a model writes for a person to correct."""
