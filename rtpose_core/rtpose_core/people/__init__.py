"""Skeletons, and following them from frame to frame."""
