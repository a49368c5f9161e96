"""What every rtpose package shares: the rig, grids, frames, skeletons, messages and bags."""
