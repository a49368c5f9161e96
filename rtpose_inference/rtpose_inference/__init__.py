"""HRRadarPose: the network, its training, its decoding and its metrics."""
