"""Training datasets, annotation, and calibration between sensors."""
