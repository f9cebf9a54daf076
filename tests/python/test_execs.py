"""Inputs, callbacks and lifetimes, on the fake driver. It runs host nodes as they are queued."""

import gc
import json
import os
import subprocess
import sys
import threading
import tracemalloc
import weakref

import cuwright as cw
import numpy as np
import pytest


def test_inputs_of_every_kind_reach_a_host_node(context, graph):
    seen = []
    inputs = [graph.input(f"n{bits}", cw.i8(0) if bits == 8 else cw.u64(0)) for bits in (8, 64)]
    inputs += [graph.input("real", np.float64(0)), graph.input("stream", b"ab"), graph.input("x")]
    graph.host(lambda *args: seen.append(args), *inputs, 0.1, -(2**40), None)
    executable, x = graph.instantiate(), np.arange(3, dtype=np.int16)
    executable.launch({"stream": b"cd", inputs[0]: -5}, n64=2**64 - 1, real=np.float32(3), x=x)
    executable.wait()
    memory = cw.Memory(x.ctypes.data, 6, True)
    assert seen == [(-5, 2**64 - 1, 3.0, b"cd", memory, 0.1, -(2**40), None)]
    assert list(np.asarray(memory).view(np.int16)) == [0, 1, 2]
    assert executable.get("stream") == b"cd" and list(executable.inputs)[0] == "n8"


@pytest.mark.parametrize(
    "values, error, words",
    [
        ({"cont": 1}, cw.NotFoundError, "count"),
        ({"count": 2**31}, OverflowError, "input 'count': 2147483648 does not fit in i32"),
        ({"count": 1.5}, TypeError, "input 'count': an integer"),
        ({"count": "1"}, TypeError, "a number is needed, not str"),
        ({"count": cw.f32(1)}, TypeError, "i32 is needed, not f32"),
        ({5: 1}, TypeError, "str"),
    ],
)
def test_a_wrong_value_sets_none(graph, values, error, words):
    names = [f"n{index}" for index in range(12)]
    graph.host(lambda *args: None, *(graph.input(name, 0) for name in [*names, "count"]))
    executable = graph.instantiate()
    for call in executable.set, executable.launch:
        with pytest.raises(error, match=words):
            call(dict.fromkeys(names, 1) | values)
    assert executable.get("n0") == 0
    with pytest.raises(cw.NotFoundError, match="another graph"):
        executable.set({cw.Graph(cw.Context()).input("count", 0): 1})


def test_threads_that_share_an_exec_never_mix_their_values(graph):
    seen = []
    graph.host(lambda *pair: seen.append(pair), graph.input("a", 0), graph.input("b", 0))
    executable = graph.instantiate()

    def launch(first):
        for n in range(first, first + 300):
            executable.launch(a=n, b=-n)

    threads = [threading.Thread(target=launch, args=(300 * index,)) for index in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    executable.wait()
    assert sorted(seen) == [(n, -n) for n in range(1200)]


def test_a_host_nodes_exception_is_raised_once_by_the_exec(context, graph):
    inner = cw.Graph(context)
    inner.host(lambda n: 1 / n, inner.input("n", 0))
    graph.subgraph(inner)
    executable = graph.instantiate()
    ticket = executable.launch_with_ticket()
    with pytest.raises(ZeroDivisionError):
        executable.wait(ticket)
    executable.launch(n=1)
    assert executable.poll()
    with pytest.raises(ZeroDivisionError), executable:
        executable.launch(n=0)


def test_a_derived_value_follows_its_arguments_and_its_exception_is_the_cause(graph):
    seen = []
    share = graph.derived(lambda n: 12 // n, graph.input("n", 1), result=cw.u8, name="share")
    graph.host(lambda *args: seen.append(args), share, graph.derived(bytes, share, result=12))
    executable = graph.instantiate()
    executable.launch()
    for n, cause in (0, ZeroDivisionError), (-1, OverflowError), (2, ValueError):
        with pytest.raises(cw.Error) as raised:
            executable.launch(n=n)
        assert isinstance(raised.value.__cause__, cause)
    executable.launch()
    assert seen == 2 * [(12, bytes(12))]


def test_a_capture_gets_its_stream_and_an_interrupt_passes_through(context, graph):
    def capture(stream, memory):
        assert stream and memory == cw.Memory(buffer.address, 8, False)
        raise KeyboardInterrupt

    buffer = cw.Buffer(context, 8)
    graph.capture(capture, buffer, uses=[])
    with pytest.raises(KeyboardInterrupt):
        graph.instantiate()


def test_a_function_lives_as_long_as_its_node_and_may_drop_objects(context):
    class Function:
        def __call__(self):
            dropped.clear()
            with pytest.raises(cw.Error, match="callback"):
                context.wait()

    function, inner_function = Function(), Function()
    graph, dropped = cw.Graph(context), [cw.Graph(context)]
    dropped[0].host(inner_function)
    with pytest.raises(cw.Error):
        graph.host(function, after=7)
    graph.host(function)
    alive = weakref.ref(function), weakref.ref(inner_function)
    executable = graph.instantiate()
    del function, inner_function, graph
    executable.launch()
    executable.wait()
    assert alive[0]() and not alive[1]()
    executable.close()
    assert not alive[0]()


def test_symbols_convert_numbers_to_their_type(load):
    module = load("mistakes.fatbin")
    gain, steps, history = map(module.symbol, ("gain", "steps", "history"))
    gain.write(2)
    steps.write(-3)
    history.write(np.arange(16, dtype=np.float32))
    history.write(0.5, offset=4)
    part = np.zeros(2, np.float32)
    history.read_into(part, offset=4)
    assert np.frombuffer(gain.read(), "f4") == 2 and np.frombuffer(steps.read(), "i4") == -3
    assert list(part) == [0.5, 2] and history.info.space is cw.Space.GLOBAL
    with pytest.raises(TypeError, match="steps: an integer is needed"):
        steps.write(0.5)
    with pytest.raises(cw.MismatchError):
        history.write(part)


def test_the_other_nodes_and_reports(context, load, graph, tmp_path):
    members, event = load("members.fatbin"), cw.Event(context, timing=True)
    count, word = graph.input("count", 4), cw.Buffer(context, 4)
    texels = graph.array("texels", 4, count)
    graph.fill(graph.slice(texels, 0, 4), 7)
    graph.run(members["fetch"], word, graph.texture(texels, cw.Texel.I32), grid=1, block=1)
    memory, _ = graph.alloc(64)
    graph.copy(cw.out(cw.slice_of(memory, 0, 16)), cw.in_(members.symbol("table")))
    graph.free(memory)
    graph.record_event(event, uses=[word])
    graph.wait_event(event)
    body = cw.Graph(context)
    body.fill(cw.inout(word))
    graph.if_(word, body, body)
    graph.switch(1, [None, body])
    graph.while_(body, max_iterations=2, passes=graph.buffer(None, 4))
    kinds = [graph.node(n + 1).kind_name for n in range(graph.node_count)]
    assert [kind for kind in kinds if kind != "fill"] == (
        "kernel alloc copy free event_record event_wait if switch while".split()
    )

    executable = graph.instantiate(in_order=True)
    assert executable.time(cold=True) >= 0 and executable.schedule().steps
    executable.profile().write_trace(tmp_path / "trace.json")
    executable.write_dot(tmp_path / "graph.dot")
    assert "traceEvents" in json.loads((tmp_path / "trace.json").read_text())
    assert "fetch" in (tmp_path / "graph.dot").read_text()


def test_streams_events_and_the_device(context, probes):
    stream, start = cw.Stream(context, priority=-1), cw.Event(context, timing=True)
    end = cw.Event.borrow(context, start.handle)
    start.record(stream)
    start.wait_on_stream(cw.Stream.borrow(context, stream))
    stream.wait()
    start.wait()
    assert end.poll() and start.elapsed(start) >= 0
    assert context.measure_clock() == 1.5e9 and cw.driver_info().device_count == 1
    assert probes["store"].info.max_threads == 1024 and probes["store"].occupancy(32) > 0


def test_a_job_calls_its_functions_and_verifies(context, tmp_path):
    text = {
        "cuwright": 1,
        "buffers": {"x": "i32[4]"},
        "nodes": [{"fill": "x", "value": "i32(3)"}, {"host": "note", "args": ["u8(1)", "f64(2)"]}],
        "expect": [{"that": "x", "equals": 3}],
    }
    seen, x = [], cw.Buffer(context, 16)
    functions = {"note": lambda *args: seen.append(args)}
    job = cw.Job(context, json.dumps(text).encode(), provided={"x": x}, host_functions=functions)
    with pytest.raises(cw.Error, match="x") as raised:
        job.verify()
    assert raised.value.status is cw.Status.WRONG_RESULT
    job.reset()
    executable = job.graph.instantiate()
    executable.launch()
    job.verify()
    assert seen == [(1, 2.0)] and job.format_buffer("x[0:2]").count("3") == 2
    job.save_buffer("x", tmp_path / "x.npy")
    assert list(np.load(tmp_path / "x.npy")) == [3] * 4
    executable.save(tmp_path / "saved.json")
    assert cw.Job(context, tmp_path / "saved.json", describe_only=True).info.host_functions


def test_repeated_calls_leak_nothing(context, probes):
    def work():
        graph = cw.Graph(context, "name")
        graph.run(probes["store"], graph.input("out"), graph.input("n", 0), grid=1, block=1)
        graph.host(lambda *args: None, graph.derived(bytes, 3, result=3), np.zeros(2))
        executable = graph.instantiate()
        executable.launch(out=cw.Buffer(context, 4), n=1000, stream=0)
        for wrong in {"n": "one"}, {"out": cw.unset()}:
            try:
                executable.launch(wrong)
            except (TypeError, cw.Error):
                pass

    def used_after(count):
        for _ in range(count):
            work()
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        before = used_after(50)
        assert used_after(200) - before < 200 * 16
    finally:
        tracemalloc.stop()


def test_the_guides_program_releases_everything(built):
    ran = subprocess.run(
        [sys.executable, "-Werror", "heat.py", "0.25", "0.5"],
        cwd=built / "examples/guide",
        env=os.environ | {"CW_FAKE_AUDIT": "1"},
        capture_output=True,
        text=True,
    )
    assert ran.stdout == "0 0 0 0 256 0 0 0 0\n", ran.stderr  # no kernel has run
    assert ": 0 objects are alive" in ran.stderr
