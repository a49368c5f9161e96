"""RF-Pose3D (Zhao et al., SIGCOMM 2018), a baseline that reads tensors."""
