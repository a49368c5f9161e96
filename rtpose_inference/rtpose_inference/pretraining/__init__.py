"""Trains the model `general`, on fresh simulated scenes and on real recordings.

recipe ── clips ── examples ── batches ── losses ── weights
"""
