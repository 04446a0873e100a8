"""Run folders, grids of runs and their comparison. Reading a run imports no torch."""
