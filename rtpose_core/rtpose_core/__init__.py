"""What every rtpose package shares: the rig, grids, frames, skeletons, labels, messages and bags."""
