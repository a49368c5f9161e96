"""The process that holds several nodes, and what the launch files share."""
