"""Arrays, on the fake driver, which runs the kernel `store` and has always finished."""

import array
import ctypes

import cuwright as cw
import numpy as np
import pytest
from producers import ROCM, Fast, LikeCupy, LikeTorch, New, Old, exported


@pytest.fixture(autouse=True)
def default_streams():
    yield
    Fast.stream = LikeTorch.stream = 0


@pytest.fixture
def store(probes, graph):
    graph.run(probes["store"], graph.input("out"), graph.input("value", 0), grid=1, block=1)
    return graph


@pytest.mark.parametrize("library", [Old, New, Fast, LikeTorch, LikeCupy])
def test_each_dialect_is_written_and_then_let_go(context, store, library):
    with store.instantiate() as executable:
        arrays = [library(context) for _ in range(3)]
        for index, each in enumerate(arrays):
            for _ in range(3):
                executable.launch(out=each, value=index + 1)
        assert executable.get("out") is each and executable.get("value") == 3
        alive = [each.alive for each in arrays]
        del arrays, each
        assert [each().word for each in alive] == [1, 2, 3]
        executable.wait()
        assert [each() is not None for each in alive] == [False, False, True]
    assert alive[2]() is None


@pytest.mark.parametrize("library, is_first", [(Fast, True), (Fast, False), (LikeTorch, False)])
@pytest.mark.parametrize(
    "options, error, words",
    [
        ({"dtype": "f4"}, TypeError, r"node 1 \(kernel store\).*int\*.* not of float32"),
        ({"dtype": "i8"}, TypeError, "not of int64"),
        ({"shape": (2, 3), "strides": (1, 2)}, ValueError, "not contiguous"),
        ({"shape": (4,), "strides": (0,)}, ValueError, "not contiguous"),
        ({"device": (2, 1)}, ValueError, "on GPU 1, and the context is on GPU 0"),
        ({"device": (ROCM, 0)}, ValueError, "not CUDA's"),
        ({"flags": 1}, ValueError, "read-only"),
    ],
)
def test_a_wrong_array_is_refused_and_changes_nothing(
    context, store, library, is_first, options, error, words
):
    executable = store.instantiate()
    right = library(context, (1, 2, 1), "u4", (7, 1, 9))
    if not is_first:
        executable.launch(out=right)
    count = len(exported)
    wrong = (Fast if "flags" in options else library)(context, **options)
    with pytest.raises(error, match=words):
        executable.launch(value=5, out=wrong)
    assert executable.get("value") == 0 and len(exported) == count and wrong.word == 0


def test_a_thread_past_the_end_of_an_array_gets_a_warning(context, probes, graph):
    x, count = graph.input("x"), graph.input("count", 1)
    graph.run(probes["add"], x, x, 1, count, threads=count, block=32)
    with pytest.warns(cw.CuwrightWarning, match="input 'x'"):
        graph.instantiate().launch(x=Fast(context, (8,)), count=9)


def test_unchecked_takes_any_items(context, store):
    floats = New(context, dtype="f4", flags=1)
    store.instantiate().launch(out=cw.unchecked(floats), value=7)
    assert floats.word == 7


def test_a_graph_its_parents_and_their_execs_keep_its_arrays(context, probes):
    inner, outer, word = cw.Graph(context), cw.Graph(context), New(context)
    inner.run(probes["store"], cw.slice_of(word, 0, 4), 9, grid=1, block=1)
    outer.subgraph(inner)
    executable, alive = outer.instantiate(), word.alive
    del inner, outer, word
    executable.launch()
    assert alive().word == 9
    del executable
    assert alive() is None


def test_a_direct_launch_keeps_its_arrays(context, probes):
    word = New(context)
    probes["store"].launch(word, 4, grid=1, block=1)
    context.wait()
    with pytest.raises(cw.CuwrightWarning):
        probes["add"].launch(word, word, 1, 2, grid=1, block=2)
    alive = word.alive
    del word
    assert alive().word == 4
    context.wait()
    context.wait()  # the fake driver says at first that an event is not ready
    assert alive() is None


def test_without_keep_arrays_each_launch_needs_its_own(context, store):
    executable, word = store.instantiate(keep_arrays=False), Fast(context)
    executable.launch(out=word, value=2)
    assert word.word == 2
    alive = word.alive
    del word
    assert alive() is None and "unset" in repr(executable.get("out"))
    for call in executable.launch, executable.time:
        with pytest.raises(ValueError, match="input 'out' needs its array again"):
            call()

    executable.launch(out=Fast(context), stream=cw.Stream(context))
    executable.set(out=Fast(context))
    assert executable.time() >= 0

    executable.launch(out=New(context))  # no stream protects it, so it is kept
    executable.launch(value=3)
    assert executable.get("out").word == 3


def test_the_stream_is_asked_for_in_each_launch_and_must_be_one(context, probes, store):
    store.run(probes["store"], store.input("other"), 1, grid=1, block=1)
    executable, own = store.instantiate(), cw.Stream(context)
    executable.set(out=Fast(context), other=Fast(context))
    Fast.asked = 0
    executable.launch()
    Fast.stream = own.handle
    executable.launch()
    executable.launch(stream=own)
    assert Fast.asked == 2
    executable.launch(other=Old(context))
    with pytest.raises(ValueError, match="different current streams"):
        executable.launch(other=LikeTorch(context))
    LikeTorch.stream = own.handle
    executable.launch(other=LikeTorch(context))
    with pytest.raises(TypeError, match="not a stream"):
        executable.launch(stream="default")


def test_host_arrays_are_read_and_written_when_the_node_runs(graph):
    source, result = np.zeros(4, np.int32), array.array("i", [0] * 4)
    middle = graph.buffer("middle", 16)
    graph.copy(middle, source)
    graph.copy(graph.input("result"), middle)
    executable = graph.instantiate()
    source[:] = 1, 2, 3, 4
    executable.launch(result=result)
    executable.wait()
    assert list(result) == [1, 2, 3, 4]
    source.flags.writeable = False
    with pytest.raises(ValueError, match=r"node 2 \(copy\).*read-only"):
        executable.launch(result=source)


@pytest.mark.parametrize(
    "wrong, error, words",
    [
        (np.zeros(8)[::2], ValueError, "not contiguous"),
        (np.zeros((2, 3), order="F"), ValueError, "not contiguous"),
        (np.zeros(2, ">f4"), ValueError, "big-endian"),
        (np.zeros(2, object), TypeError, "Python objects"),
        (np.frombuffer(bytes(8)), ValueError, "read-only"),
        ([0, 0], TypeError, "list"),
    ],
)
def test_a_wrong_host_array_is_refused(graph, wrong, error, words):
    with pytest.raises(error, match=words):
        graph.fill(wrong)


@pytest.mark.parametrize("dtype", ["u1", "i2", "f2", "f4", "i8", "f8", "?"])
def test_a_fill_converts_to_the_items(graph, dtype):
    items = np.zeros((2, 8), dtype)
    graph.fill(items[0], 1)
    graph.fill(items[1], graph.input("value", 0))
    graph.instantiate().launch(value=1)
    assert (items == 1).all()


def test_fills_and_copies_never_reinterpret_bits(graph):
    floats, doubles, value = np.zeros(4, "f4"), np.zeros(2), graph.input("value", 1.0)
    graph.fill(floats, value)
    for mistake in [
        lambda: graph.fill(doubles, value),
        lambda: graph.fill(floats, cw.i32(1)),
        lambda: graph.fill(np.zeros(2, "c8"), 1),
        lambda: graph.copy(floats, doubles),
    ]:
        with pytest.raises(TypeError):
            mistake()
    graph.copy(floats, cw.unchecked(doubles))
    graph.fill(graph.input("ones"), 1)
    graph.fill(graph.input("zeros"), 0.0)
    executable = graph.instantiate()
    executable.set(zeros=doubles, ones=np.zeros(1, "u4"))
    with pytest.raises(TypeError, match=r"\(fill\).*int\*.*float32"):
        executable.set(ones=floats)


def test_a_read_only_member_is_not_written(context, load, graph):
    fields = {0: New(context, flags=1), 8: 1, 16: New(context), 24: 1}
    graph.run(load("members.fatbin")["move"], cw.struct(40, fields), grid=1, block=1)
    with pytest.raises(cw.MismatchError, match="cw_in"):
        graph.check()


def test_a_host_buffer_is_an_array_and_keeps_its_memory(context):
    buffer = cw.Buffer(context, 8, host=True)
    buffer.write(np.int32([5]), offset=4)
    words = np.asarray(buffer).view(np.int32)
    assert buffer.__cuda_array_interface__["data"][0] == buffer.address
    buffer.close()
    del buffer
    others = [cw.Buffer(context, 8, host=True) for _ in range(8)]  # one would get its memory
    assert others and list(words) == [0, 5]
    assert not hasattr(cw.Buffer(context, 8), "__array_interface__")


def test_a_borrowed_buffer_keeps_its_owner(context):
    owner, address = New(context), ctypes.c_uint64()
    driver = ctypes.CDLL("libcuda.so.1")
    allocate = ctypes.c_void_p()
    driver.cuGetProcAddress_v2(b"cuMemAlloc", ctypes.byref(allocate), 12000, 0, None)
    push = ctypes.c_void_p()
    driver.cuGetProcAddress_v2(b"cuCtxPushCurrent", ctypes.byref(push), 12000, 0, None)
    ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p)(push.value)(context.info.handle)
    prototype = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_size_t)
    assert prototype(allocate.value)(ctypes.byref(address), 16) == 0
    alive = owner.alive
    with pytest.raises(cw.Error):
        cw.Buffer.borrow(context, 8, 16, owner=owner)
    with cw.Buffer.borrow(context, address.value, 16, owner=owner):
        del owner
        assert alive()
    assert alive() is None
