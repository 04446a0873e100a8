"""The game's picture with its rewards beside it: in a GIF, in an MP4, or live in a window."""
