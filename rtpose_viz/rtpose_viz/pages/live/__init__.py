"""The page of `bringup --view`. Python reports facts, and the scripts in static/ judge and draw them."""
