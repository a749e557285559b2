"""What every layer uses: errors, the console, threads and the version."""
