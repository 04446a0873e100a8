"""Rooms, and the ways through them."""
