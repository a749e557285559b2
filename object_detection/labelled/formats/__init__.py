"""One reader for each labelling format. Each gives a LabelledSet."""
