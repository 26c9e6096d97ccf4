"""System programs that some tests need."""

import os
import shutil
import sys
from ctypes.util import find_library

import pytest


def skip_or_fail(reason):
    """CI installs every program, so there a missing one is a failure."""
    if os.environ.get("CHUNKCHEF_TESTS_NO_SKIP"):
        pytest.fail(reason)
    pytest.skip(reason)


def need_program(name, path=None):
    return shutil.which(name, path=path) or skip_or_fail(f"needs the program {name}")


def need_openmp():
    if sys.platform == "linux" and not find_library("gomp"):
        skip_or_fail("the local model needs the system library libgomp")
