"""Run folders and their comparison. Reading a run imports no torch."""
