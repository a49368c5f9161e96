"""Things that move and reflect, and that are not people."""
