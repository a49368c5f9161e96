"""Training datasets, made from labelled sources."""
