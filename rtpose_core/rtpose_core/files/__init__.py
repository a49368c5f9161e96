"""Reading users' files within limits, and writing outputs safely."""
