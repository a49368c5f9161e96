"""Cores, GPUs and clusters."""
