"""Labels from LiDAR and cameras."""
