"""Finding and repairing faults in ADC samples."""
