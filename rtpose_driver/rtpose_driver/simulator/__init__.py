"""A simulated rig: one seeded scene, seen by radar, LiDAR and cameras."""
