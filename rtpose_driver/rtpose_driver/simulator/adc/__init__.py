"""A scene as the raw ADC samples of an FMCW radar."""
