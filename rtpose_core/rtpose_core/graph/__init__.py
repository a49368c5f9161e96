"""The parts of a live node that need no ROS."""
