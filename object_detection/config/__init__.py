"""From text to validated messages, with errors that name line and cause. No TensorFlow."""
