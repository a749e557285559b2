"""TensorFlow 1's training and evaluation scripts."""
