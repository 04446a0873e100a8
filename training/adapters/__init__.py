"""The environment as other learners take it."""
