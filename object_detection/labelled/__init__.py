"""From labelling tools' files to records."""
