"""Accuracy, on simulated and real data."""
