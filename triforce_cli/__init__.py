"""The `triforce` command."""
