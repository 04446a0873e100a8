"""Engines that run a batch of NES consoles."""
