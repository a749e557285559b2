"""When to save, evaluate, delete and stop, and the records behind that. No TensorFlow."""
