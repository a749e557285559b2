"""The TensorFlow 1 helpers that users' scripts import. The trainer does not use them."""
