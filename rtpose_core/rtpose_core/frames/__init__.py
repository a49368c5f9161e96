"""What flows through the pipeline, and the grids of tensors."""
