"""`make bench`: every figure in the docs, measured beside its peers in one run. It needs Linux."""
