"""mm-Pose (Sengupta et al., IEEE Sensors Journal 2020), a baseline that reads points."""
