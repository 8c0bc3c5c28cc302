"""Tests that are too slow for `make test`, or need more of the kernel. Use `make stress`."""
