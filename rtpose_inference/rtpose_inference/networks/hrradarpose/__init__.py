"""HRRadarPose (Ho et al., ECCV 2024), the network of the RT-Pose paper."""
