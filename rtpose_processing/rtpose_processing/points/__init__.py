"""From spectra to points, and from points to a sparse tensor."""
