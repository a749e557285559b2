"""The two ONNX files: the whole detector for ONNX Runtime, and its network for OpenCV."""
