"""Finds places for people and things that are in view and clear of each other."""
