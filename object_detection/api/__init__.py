"""One short function for each job. The commands and `import object_detection` both call these."""
