"""One module per command. Each imports its heavy libraries inside the command, so that `--help` stays quick."""
