"""The LiDAR and cameras, as their vendors' own drivers publish them."""
