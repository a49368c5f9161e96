"""Topics and messages, as bytes. None of this needs ROS."""
