"""Sources of radar frames, and the nodes that publish and record them."""
