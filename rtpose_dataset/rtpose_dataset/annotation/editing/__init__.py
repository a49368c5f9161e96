"""Corrections to labels, and the file that keeps them."""
