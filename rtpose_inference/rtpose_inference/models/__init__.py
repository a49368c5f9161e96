"""A model as a whole: its kind, its configuration, its presets and its file."""
