"""Results on a GPU, with NumPy alone."""

import ctypes
import subprocess
import sys
import threading

import cuwright as cw
import numpy as np
import pytest


def ints(buffer):
    return list(np.frombuffer(buffer.read(), np.int32))


def test_the_guides_program(context, built):
    output = subprocess.check_output(
        [sys.executable, "heat.py", "0.25", "0.5"], cwd=built / "examples/guide", text=True
    )
    assert output == "4 16 32 48 56 48 32 16 4\n"


def test_structs_textures_and_shapes_follow_inputs(context, load, graph):
    members, count = load("members.fatbin"), graph.input("count", 2)
    moved, fetched, shape = (cw.Buffer(context, 4 * size) for size in (4, 4, 7))
    fields = {0: moved, 8: count, 16: members.symbol("table"), 24: 4, 32: 10}
    graph.run(members["move"], cw.struct(40, fields), grid=1, block=4)
    graph.run(members["fetch"], fetched, graph.texture(moved, cw.Texel.I32), grid=1, block=4)
    twice = graph.derived(lambda n: 2 * n, count, result=cw.u32)
    graph.run(members["report_shape"], shape, grid=(1, count), block=twice, shared_bytes=count)
    graph.instantiate().launch(count=3)
    assert ints(fetched) == [11, 12, 13, 0] and ints(shape) == [1, 3, 1, 6, 1, 1, 3]


def test_branches_and_loops(context, probes, graph):
    total, passes = cw.Buffer(context, 4), cw.Buffer(context, 4)
    body = cw.Graph(context)
    body.run(probes["add"], total, total, body.input("amount", 0), 1, grid=1, block=1)
    which = graph.input("which", 0)
    graph.if_(which, body, bind={"amount": 1})
    graph.switch(which, [None, None, body], bind={"amount": 10})
    graph.while_(body, max_iterations=which, passes=passes, bind={"amount": 100})
    executable = graph.instantiate()
    executable.launch()
    executable.launch(which=2)
    assert ints(total) == [211] and ints(passes) == [2]


def test_structs_by_value_and_constants(context, probes, graph):
    out, constants = cw.Buffer(context, 16), cw.Buffer(context, 12)
    vector, aligned = (ctypes.c_int * 4)(0, 0, 0, 2), np.full(32, 3, np.int32)
    large = np.arange(1000, dtype=np.int32)
    graph.run(probes["take_structs"], out, -1, vector, aligned, large, grid=1, block=1)
    graph.constant(probes, "middle", graph.input("middle", 0))
    graph.run(probes["read_constants"], constants, grid=1, block=1)
    probes.symbol("last").write(-9)
    graph.instantiate().launch(middle=7)
    assert ints(out) == [-1, 2, 3, 999] and ints(constants) == [1, 7, -9]


def test_a_wait_lets_other_threads_and_host_nodes_run(graph, gate):
    seen = []
    graph.host(seen.append, graph.input("n", 0))
    executable = graph.instantiate()
    gate.close()
    ticket = executable.launch_with_ticket(n=1)
    executable.launch(n=2)
    is_done_when_opened = []

    def open_gate():
        is_done_when_opened.append(executable.poll(ticket))
        gate.open()

    threading.Timer(0.2, open_gate).start()
    executable.wait()
    assert seen == [1, 2] and is_done_when_opened == [False]


def test_a_program_may_end_with_host_nodes_queued(context):
    program = """
import cuwright as cw, time
context = cw.Context()
graph = cw.Graph(context)
graph.host(lambda: (time.sleep(0.01), print("ran", flush=True), 1 / 0))
executable = graph.instantiate()
executable.launch()
"""
    command = [sys.executable, "-c", program]
    ran = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert ran.stdout == "ran\n" and "ZeroDivisionError" in ran.stderr and ran.returncode == 0


def test_a_contained_fault_names_its_thread(context, load, probes):
    module, graph = load("mistakes.ptx", contain_faults=True), cw.Graph(context)
    out, indices = cw.Buffer(context, 16), cw.Buffer(context, 16)
    graph.run(module["scatter"], out, indices, 4, grid=1, block=4)
    executable = graph.instantiate()
    indices.write(np.int32([0, 1, 9, 3]))
    executable.launch()
    with pytest.raises(cw.ContainedFaultError, match="scatter") as raised:
        executable.wait()
    fault = raised.value.fault
    assert (fault.kind, fault.thread, fault.offset) == (cw.FaultKind.OUT_OF_BOUNDS, (2, 0, 0), 36)
    assert module.has_made(fault) and not probes.has_made(fault)
    indices.write(np.int32([0, 1, 2, 3]))
    executable.launch()
    executable.wait()


def test_a_job_runs_and_is_timed(context, built):
    job = cw.Job(context, built / "examples/jobs/blur.json")
    executable = job.graph.instantiate()
    [span] = executable.profile().spans
    assert span.name == "fx::blur" and span.end > span.start and executable.time() > 0
    job.verify()
