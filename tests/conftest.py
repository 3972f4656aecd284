"""Options and guards for every test run."""

import os

import pytest


def pytest_addoption(parser):
    parser.addoption("--require-cuda", action="store_true", help="fail, rather than skip, tests that need a GPU")


def pytest_configure(config):
    # expecttest accepts on any non-empty value, even 0.
    if os.environ.get("CI") and os.environ.get("EXPECTTEST_ACCEPT"):
        raise pytest.UsageError("EXPECTTEST_ACCEPT is set, and CI never writes a snapshot. Unset it.")
