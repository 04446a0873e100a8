"""Scored play as tables and data sets."""
