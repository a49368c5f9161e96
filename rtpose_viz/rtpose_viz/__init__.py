"""Animations, plots and overlays."""
