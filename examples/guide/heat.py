#!/usr/bin/env python3
"""heat.c, in Python. Run it beside heat.fatbin, as `heat.py 0.25 0.5`."""

import sys

import cuwright as cw
import numpy as np

context = cw.Context()
module = cw.Module(context, "heat.fatbin")
cells = np.array([0, 0, 0, 0, 256, 0, 0, 0, 0], np.float32)
rod = cw.Buffer(context, cells.nbytes)
rod.write(cells)

graph = cw.Graph(context)
scratch = graph.buffer("scratch", cells.nbytes)
graph.constant(module, "heat::rate", graph.input("rate", 0.0))
step = module["heat::step<float>"]
graph.run(step, scratch, rod, cells.size, threads=cells.size, block=128)
graph.run(step, rod, scratch, cells.size, threads=cells.size, block=128)

simulation = graph.instantiate()
for rate in sys.argv[1:]:
    simulation.launch(rate=float(rate))
rod.read_into(cells)
print(*(f"{cell:g}" for cell in cells))
