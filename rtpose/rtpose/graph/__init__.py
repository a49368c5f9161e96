"""Planning, starting and reporting on the live graph."""
