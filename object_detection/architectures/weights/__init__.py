"""Loading stored weights: checkpoints, frozen graphs and ONNX files."""
