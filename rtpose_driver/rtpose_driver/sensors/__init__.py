"""The messages of other vendors' drivers (LiDARs, cameras and radars), and how they are matched in time."""
