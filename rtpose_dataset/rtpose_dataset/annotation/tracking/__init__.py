"""Which detections and LiDAR boxes are the same person, within a frame and from frame to frame."""
