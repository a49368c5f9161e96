"""Datasets on disk, and the sequences in them."""
