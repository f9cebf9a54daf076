import importlib
import os

import cuwright as cw
import numpy as np
import pytest


def pytest_configure(config):
    """Other libraries have warnings of their own."""
    config.addinivalue_line("filterwarnings", "default")
    config.addinivalue_line("filterwarnings", "error::cuwright.CuwrightWarning")


def need(name):
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    if os.environ.get("CW_REQUIRE_GPU") == "1":
        return importlib.import_module(name)
    return pytest.importorskip(name)


@pytest.fixture
def torch(context):
    return need("torch")


@pytest.fixture
def cupy(context):
    return need("cupy")


@pytest.fixture
def jax(context):
    return need("jax")


@pytest.fixture
def triton(torch):
    return need("triton")


class Gate:
    """Holds a stream up until it is opened, or for about ten seconds."""

    def __init__(self, context, probes):
        self.kernel, self.flag = probes["gate"], cw.Buffer(context, 4, host=True)
        self.word = np.asarray(self.flag).view(np.int32)

    def close(self, stream=None):
        self.word[0] = 0
        self.kernel.launch(self.flag, grid=1, block=1, stream=stream)

    def open(self):
        self.word[0] = 1


@pytest.fixture
def gate(context, probes):
    gate = Gate(context, probes)
    yield gate
    gate.open()
