"""The pose node."""
