"""A fitted model: its parts, its file, and all that is done with it."""
