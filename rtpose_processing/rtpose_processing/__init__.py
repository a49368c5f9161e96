"""From ADC samples to 4D tensors, CFAR points and the top view."""
