"""The pretrained models of the TensorFlow detection model zoos, and our starting configs."""
