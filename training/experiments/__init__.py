"""From a command line to runs, trained here or on a cluster."""
