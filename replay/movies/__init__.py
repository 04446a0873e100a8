"""Play as buttons, frame by frame: movie files, people at the pad, and recorded episodes played again."""
