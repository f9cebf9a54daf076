"""What needs no driver: images, plans, mistakes and job files."""

import json
import pickle
import warnings

import cuwright as cw
import numpy as np
import pytest


@pytest.fixture
def context(planner):
    return planner


def test_an_image_describes_its_kernels_and_variables(built):
    path = built / "modules/probes.fatbin"
    for image in cw.Image(path, sm=90), cw.Image(path.read_bytes(), name="probes", sm=90):
        [unit] = image.units
        assert unit.target in unit.targets and unit.target.format is cw.Format.CUBIN
        [add] = image.find("add")
        assert add in image.kernels and add.params == ((0, 8), (8, 8), (16, 4), (20, 4))
        assert image.analyse("add").params[1] == cw.Param(
            "int const*", cw.ParamKind.POINTER, cw.Access.READ, 8
        )
        assert image.analyse(add).usable is True
        [last] = image.find("last")
        assert last in image.variables and last.initial == b"\3"
        assert last.space is cw.Space.CONSTANT
    with pytest.raises(TypeError, match="not a kernel"):
        image.analyse("last")


def test_names_resolve_across_images_and_shorten(built):
    images = [cw.Image(built / f"modules/physics_{name}.ptx") for name in ("setup", "step")]
    assert [image for image, _ in cw.resolve(images, "dt@*")] == images
    name = "gemm<Shape<128, 128, 8>, Epilogue<float, 4>>"
    assert cw.shorten_name(name, 100) == name
    assert len(cw.shorten_name(name, 20)) <= 20
    assert "Epilogue" in cw.shorten_name(name, 20, keep=range(25, 33))


def test_failures_are_exceptions_with_a_status(context, probes, tmp_path):
    with pytest.raises(LookupError, match="store") as raised:
        probes["stor"]
    assert "store" in probes and "stor" not in probes
    assert pickle.loads(pickle.dumps(raised.value)).status is cw.Status.NOT_FOUND
    with pytest.raises(cw.Error, match="missing") as raised:
        cw.Module(context, tmp_path / "missing.fatbin")
    assert raised.value.status is cw.Status.IO
    with pytest.raises(cw.NoDeviceError):
        cw.Graph(context).instantiate()


@pytest.mark.parametrize(
    "mistake, error, words",
    [
        (lambda c, m: cw.Graph(None), TypeError, "Context"),
        (lambda c, m: cw.Graph(c, 5), TypeError, "name must be a str"),
        (lambda c, m: cw.Graph(c, "a\0b"), ValueError, "null"),
        (lambda c, m: cw.Buffer(c, -1), OverflowError, "size must be an unsigned"),
        (lambda c, m: cw.Buffer(c, 1.5), TypeError, "size must be"),
        (lambda c, m: cw.Buffer(c, 4).read(size=2**40), ValueError, "do not fit"),
        (lambda c, m: cw.Module(c, [None]), cw.Error, "NULL"),
        (lambda c, m: cw.Graph(c).run("count", grid=1, block=1), TypeError, "module"),
        (lambda c, m: cw.Graph(c).run(m["count"], 1, grid=1, block=1), TypeError, "takes 0"),
        (lambda c, m: cw.Graph(c).run(m["count"], grid=[1] * 4, block=1), ValueError, "have 3"),
        (lambda c, m: cw.Graph(c).run(m["count"], grid=2**32, block=1), OverflowError, "grid"),
        (lambda c, m: cw.Graph(c).run(m["count"], grid=1.5, block=1), TypeError, "integers"),
        (lambda c, m: cw.Module(c, ".version 8.0\n"), ValueError, "encode"),
        (lambda c, m: cw.Buffer(c, 32).read_into(np.empty(4, object)), TypeError, "objects"),
        (lambda c, m: np.asarray(cw.Buffer(c, 4)), TypeError, "on the device"),
        (lambda c, m: cw.Graph(c).derived(int, result=int), TypeError, "cuwright.u32"),
        (lambda c, m: cw.Graph(c).host(None), TypeError, "function"),
        (lambda c, m: cw.Graph(c).subgraph(m), TypeError, "Graph"),
        (lambda c, m: cw.Graph(c).fill("x"), TypeError, "to: a str is not"),
    ],
)
def test_a_wrong_argument_is_named(context, probes, mistake, error, words):
    with pytest.raises(error, match=words):
        mistake(context, probes)


def test_objects_close_in_any_order(context, probes, graph):
    with cw.Buffer(context, 4) as word:
        graph.run(probes["store"], word, 1, grid=1, block=1)
    probes.close()
    context.close()
    context.close()
    assert graph.schedule().steps[0].name == "store"
    with pytest.raises(ValueError, match="Buffer has been closed"):
        graph.fill(word)


def test_edges_nodes_and_steps(context, probes, graph, tmp_path):
    a, b, c = (graph.buffer(name, 1024) for name in "abc")
    filled = graph.fill(a, 1, name="ones")
    for to, source in (b, a), (c, b):
        graph.run(probes["add"], to, source, 1, 256, threads=256, block=128)
    graph.fill(cw.Buffer(context, 4), after=filled, enabled=False)
    assert graph.edges == [(1, 2), (2, 3), (1, 4)]
    assert graph.node(1) == cw.NodeInfo("ones", "fill", cw.NodeKind.FILL, 0, 0, 0)
    assert [step.enabled for step in graph.schedule().steps] == [True, True, True, False]
    schedule = graph.schedule(fuse=True)
    [fused] = [step for step in schedule.steps if step.ptx]
    assert schedule.fused_count == 1 and {2, 3} <= set(fused.nodes)
    schedule.write_dot(tmp_path / "steps.dot")
    graph.write_dot(tmp_path / "nodes.dot")
    assert "fused" in (tmp_path / "steps.dot").read_text()
    assert "n2 -> n3" in (tmp_path / "nodes.dot").read_text()


def test_a_grid_of_no_blocks_runs_nothing(probes, graph):
    graph.run(probes["count"], grid=(2, 0), block=1)
    assert not graph.schedule().steps[0].enabled


def overrun(context, built):
    graph = cw.Graph(context)
    add = cw.Module(context, built / "modules/probes.fatbin")["add"]
    graph.run(add, graph.buffer("short", 8), cw.Buffer(context, 12), 1, 3, grid=1, block=3)
    return graph


def test_it_is_strict_by_default_and_otherwise_warns_at_the_callers_line(context, built):
    with pytest.raises(cw.MismatchError, match="past the end of buffer 'short'"):
        overrun(context, built).check()
    lenient = overrun(cw.Context(plan_for_sm=90, strict=False), built)
    with pytest.warns(cw.CuwrightWarning, match="past the end") as caught:
        lenient.check()
    assert [warning.filename for warning in caught] == [__file__]
    with warnings.catch_warnings(), pytest.raises(cw.CuwrightWarning):
        warnings.simplefilter("error")
        lenient.check()


def test_fixed_constants_and_reloading(context, built):
    module = cw.Module(context, cw.Image(built / "modules/fixed.ptx"), fixed={"after": 3})
    module.reload(built / "modules/fixed.ptx")
    with pytest.raises(cw.Error, match="fixed"):
        cw.Graph(context).constant(module, "after", 4)
    with pytest.raises(cw.Error, match="BAD|PTX|not"):
        module.reload(b"nonsense")


def test_a_job_loads_and_saves(context, built, tmp_path):
    job = cw.Job(context, built / "examples/jobs/blur.json", set={"n": "4Ki"})
    assert job.buffer("y").size == 4 * 4096 and job.info.bytes == 8 * 4096
    assert job.info.sweep[0] == "r=2,8" and job.module("main")["blur"].params[2].type == "int"
    job.graph.fill(job.buffer("x"))
    job.graph.save(tmp_path / "saved.json")
    assert cw.Job(context, tmp_path / "saved.json").graph.edges == [(1, 2)]
    with pytest.raises(cw.Error, match=r"nodes\[0\]"):
        cw.Job(context, json.dumps({"cuwright": 1, "nodes": [{"fil": "x"}]}).encode())


def test_inputs_of_subgraphs_are_listed_and_bound(context, probes, graph):
    inner = cw.Graph(context)
    inner.run(probes["scale"], inner.input("data"), inner.input("factor", 2), grid=1, block=1)
    graph.subgraph(inner, name="first", bind={"data": graph.input("x")})
    graph.subgraph(inner, bind={"data": np.zeros(1, np.float32)[:0], "factor": graph.input("k", 3)})
    assert {name: each.node for name, each in graph.inputs.items()} == {
        "x": 0, "first.factor": 1, "k": 0
    }
    assert repr(graph.inputs["k"].initial) == "3.0"
    assert graph.input_uses("x") == [cw.InputUse("float*", 2, cw.Access.READ | cw.Access.WRITTEN)]
    with pytest.raises(TypeError, match=r"input 'data': node 1 \(kernel scale\).* not of int32"):
        graph.subgraph(inner, name="third", bind={"data": np.zeros(1, np.int32)})
    with pytest.raises(cw.NotFoundError, match="factor"):
        graph.subgraph(inner, name="third", bind={"facter": 1})


@pytest.mark.parametrize("second", [0, 1.0, cw.u8(1)])
def test_an_input_needs_a_new_name(graph, second):
    graph.input("n", 1)
    with pytest.raises(cw.Error, match="already is an input 'n'"):
        graph.input("n", second)


def test_an_unused_input_is_not_merged_with_a_subgraphs(context, graph):
    inner = cw.Graph(context)
    inner.fill(inner.buffer("word", 4), inner.input("n", 7))
    graph.input("n", 100)
    with pytest.raises(cw.Error, match="'n'"):
        graph.subgraph(inner)
