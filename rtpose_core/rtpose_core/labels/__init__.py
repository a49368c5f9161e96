"""Label files, and how their lines are tied to the frames of a recording."""
