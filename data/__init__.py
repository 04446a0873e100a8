"""The trace format, its reader and writer, and the bundled samples and cartridge."""
