"""Checking and completing an install."""
