"""Animations and plots."""
