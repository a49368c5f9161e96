"""2D keypoints of the people in camera images, from a detector or from files."""
