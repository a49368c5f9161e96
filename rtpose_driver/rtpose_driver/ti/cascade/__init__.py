"""The files of TI's four-chip cascade board."""
