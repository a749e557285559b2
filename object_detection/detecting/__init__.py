"""The work of `detect`: from photos and videos to drawn copies and tables."""
