"""The networks that turn radar tensors into skeletons, and their training, scoring and export."""
