"""A simulator of the points that a radar reports. It skips the ADC, and so is hundreds of times as quick."""
