"""TI's DCA1000 capture card, and the single-chip board in front of it."""
