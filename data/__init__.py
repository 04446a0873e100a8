"""The trace format, all that is bundled, errors, files and the cache of compiled code."""
