"""Fixtures, emulated devices and measuring tools, for the tests and for `bench`."""
