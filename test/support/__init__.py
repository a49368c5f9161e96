"""Fixtures and emulated devices, for the tests and for `bench`."""
