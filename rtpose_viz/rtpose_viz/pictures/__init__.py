"""Skeletons as pictures and videos."""
