"""A person's 3D poses, from their 2D keypoints and LiDAR points."""
