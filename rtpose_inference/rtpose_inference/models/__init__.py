"""What a model is: its settings, its input and its file."""
