"""Fixtures for every package's tests."""

import os
import shutil
from pathlib import Path

import pytest

SAMPLES = Path(__file__).parent.parent / "shared" / "samples"


@pytest.fixture(scope="session")
def tool():
    """Finds an outside program. Its absence is a skip on a user's machine and a failure in CI."""

    def find(name):
        if path := shutil.which(name):
            return path
        if os.environ.get("CI"):
            pytest.fail(f"{name} is not installed")
        pytest.skip(f"{name} is not installed")

    return find


@pytest.fixture(scope="session")
def samples():
    """Other people's files, which are kept beside the checkout because they are not ours to ship."""
    if not SAMPLES.is_dir():
        pytest.skip("the public samples are not beside this checkout")
    return SAMPLES
