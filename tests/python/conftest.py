"""The tests of this folder run on the fake driver or on none, and those of gpu/ on a real one.

They need src/python of a build folder in PYTHONPATH, and find the modules from there."""

import os
from pathlib import Path

import cuwright as cw
import pytest

BUILD = Path(cw.__file__).resolve().parents[3]


def pytest_configure(config):
    config.addinivalue_line("filterwarnings", "error")


@pytest.fixture
def built():
    return BUILD


@pytest.fixture
def context():
    """On the driver that the process finds."""
    try:
        return cw.Context()
    except cw.NoDeviceError as error:
        if os.environ.get("CW_REQUIRE_GPU") == "1":
            raise
        pytest.skip(str(error))


@pytest.fixture
def planner():
    return cw.Context(plan_for_sm=90)


@pytest.fixture
def load(context):
    return lambda name, **options: cw.Module(context, BUILD / "modules" / name, **options)


@pytest.fixture
def probes(load):
    return load("probes.fatbin")


@pytest.fixture
def graph(context):
    return cw.Graph(context)
