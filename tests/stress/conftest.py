"""The fixtures of tests/e2e."""

from conftest import *  # noqa: F403
