"""Planning and checking a run of the live graph, and reporting on it. None of this imports ROS."""
