"""Writing bags, live and offline."""
