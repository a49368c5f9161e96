"""The files and protocols of TI's boards and tools."""
