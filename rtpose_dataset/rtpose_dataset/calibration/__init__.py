"""Where the sensors sit, and how their clocks run, relative to each other."""
