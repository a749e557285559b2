"""TF2's model_builder, for detecting from a checkpoint, and the checks of an installation."""
