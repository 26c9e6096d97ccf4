"""System programs that some tests need."""

import os
import shutil

import pytest


def skip_or_fail(reason):
    """CI installs every program, so there a missing one is a failure."""
    if os.environ.get("CHUNKCHEF_TESTS_NO_SKIP"):
        pytest.fail(reason)
    pytest.skip(reason)


def need_program(name, path=None):
    return shutil.which(name, path=path) or skip_or_fail(f"needs the program {name}")
