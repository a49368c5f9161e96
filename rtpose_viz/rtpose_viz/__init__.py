"""Animations, plots, overlays and browser pages."""
