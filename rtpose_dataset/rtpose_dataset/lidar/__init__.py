"""What is in a LiDAR cloud."""
