"""Training datasets, and calibration between sensors."""
