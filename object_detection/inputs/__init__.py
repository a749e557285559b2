"""Records, augmentation, batching and converters."""
