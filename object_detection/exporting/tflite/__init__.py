"""The TFLite format: its graph, its rounding to 8 bits, its metadata and its runner."""
