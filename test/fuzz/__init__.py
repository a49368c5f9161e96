"""Damaged files for every parser."""
