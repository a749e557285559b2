"""TensorFlow and the machine under it: its one import, CPU kernels and GPUs."""
