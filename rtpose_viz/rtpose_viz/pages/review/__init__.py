"""The page on which labels are corrected."""
