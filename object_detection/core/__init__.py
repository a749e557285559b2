"""The part of TF1's core that users' scripts import. The trainer itself does not use it."""
