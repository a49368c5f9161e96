"""The files that TI's tools write."""
