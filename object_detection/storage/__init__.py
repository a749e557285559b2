"""Files on a disk or an object store: paths, safe writes, archives, records and photos."""
