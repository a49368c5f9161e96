"""The files that say what a TI board sends."""
