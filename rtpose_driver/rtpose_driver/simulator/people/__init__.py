"""Simulated people: how they are built and how they move."""
