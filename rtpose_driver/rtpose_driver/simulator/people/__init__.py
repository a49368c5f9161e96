"""A simulated person: their motion, their stature and their flesh."""
