"""Range, Doppler and the virtual array."""
