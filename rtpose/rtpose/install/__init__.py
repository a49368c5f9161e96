"""Completes an install: optional dependencies, and the build of the messages."""
