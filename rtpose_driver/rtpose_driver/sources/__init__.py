"""Everything that yields radar frames. `kinds.py` lists the kinds of source, and `opening.py` opens one."""
