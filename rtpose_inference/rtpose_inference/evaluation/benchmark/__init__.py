"""Moved to rtpose_inference.benchmark."""
