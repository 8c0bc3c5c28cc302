"""These tests use the fixtures of the end-to-end tests."""

from conftest import browser, programs, python, python_environment, shell  # noqa: F401
