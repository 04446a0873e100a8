"""The reward terms, a module per category. A function marked `@term` in one of them is all that a new term needs."""
