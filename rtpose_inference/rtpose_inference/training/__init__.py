"""Training a model on datasets."""
