"""Box geometry in TensorFlow. A box is (ymin, xmin, ymax, xmax)."""
