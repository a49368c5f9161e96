"""How to start `rtpose` in a process of its own."""

RTPOSE = ("-c", "from rtpose.cli.main import main; main()")
"""The arguments that make Python run the command line, whether or not the `rtpose` script is on PATH."""
