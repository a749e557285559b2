"""Starting a project: the choice of its model and weights, and the files that `init` writes."""
