"""One file for each backbone. config/catalog.py says which type name uses which."""
