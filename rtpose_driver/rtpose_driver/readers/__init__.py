"""Other programs' file formats, and the checks that readers share."""
