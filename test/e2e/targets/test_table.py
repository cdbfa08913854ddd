"""Each cell and each limit of docs/targets.md, in the target's own runtime. test_op_table.py has LiteRT's column."""

import re

import pytest

from e2e.targets.op_models import FORMS, OPS, Together
from support import builder, runtimes

FLOAT_DB = 60
FLOOR_DB = {"int8": 26, "int16": 33, "hybrid": 35}
SCHEMES = {"int8": "int8", "int16": "int16x8", "hybrid": "dynamic-int8"}


@pytest.fixture(scope="module")
def page(build):
    return (build / "reference" / "targets.md").read_text()


@pytest.fixture(scope="module")
def table(page):
    """For each target, the forms of each op."""
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in page.split("\n## ")[0].splitlines()]
    head, _, *rows = filter(None, rows)
    return {
        target: {row[0].lower(): set(row[i].split()) - {"-"} for row in rows if "†" not in row[0]}
        for i, target in enumerate(head)
        if i
    }


def having(table, target, *forms):
    return [name for name, cell in table[target].items() if cell & set(forms)]


def below(floor, sqnrs):
    return {name: sqnr for name, sqnr in sqnrs.items() if not sqnr >= floor}


def flagged(findings):
    """The models of a batch in which `inspect` finds something."""
    return {finding["tensor"].split(":")[0] for finding in findings}


def runs_alone(runtime, table, sampled, name):
    part = runtimes.part_of(table, sampled.positions[name])
    try:
        return min(runtimes.sqnrs(runtime, part, part, {k: v[:1] for k, v in sampled.samples.items()})) >= FLOAT_DB
    except runtimes.Refused:
        return False


def float_ops(path):
    """Those that compute in float, apart from the conversions."""
    table = builder.read(path)
    graph = table.subgraphs[0]
    return {
        builder.op_name(table, op)
        for op in graph.operators
        if any(builder.type_name(graph.tensors[i]) == "FLOAT32" for i in [*op.inputs, *op.outputs] if i >= 0)
    } - {"QUANTIZE", "DEQUANTIZE"}


def test_every_row_has_a_model(table):
    assert set(table) == {"litert", "gpu", "micro", "ethos-u"}
    assert set(table["litert"]) <= set(OPS)


@pytest.mark.parametrize("target", ["micro", "gpu"])
def test_float_cells(job, table, target):
    batch = job(Together(having(table, target, "float", "yes")))
    assert below(FLOAT_DB, batch.sqnrs(target, batch.original)) == {}
    found = batch.inspect(batch.original, target)
    assert (found["breaches"], found["ops_on_cpu"], found["target"]["runs"]) == ([], [], True)


@pytest.mark.parametrize("target", ["micro", "gpu"])
def test_empty_cells(job, table, target):
    names = [name for name, cell in table[target].items() if not cell]
    batch = job(Together(names))
    found = batch.inspect(batch.original, target)
    assert flagged(found["breaches"] + found["ops_on_cpu"]) == set(names)
    whole = builder.read(batch.original)
    assert [name for name in names if runs_alone(target, whole, batch.sampled, name)] == []


@pytest.mark.parametrize(("target", "form"), [("micro", "int8"), ("micro", "int16"), ("gpu", "int8")])
def test_integer_cells(job, table, target, form):
    names = having(table, target, form)
    batch = job(Together(names))
    batch.quantize(target, SCHEMES[form], "--strict", "--without", "clean-up")
    assert {name.upper() for name in names} <= set(batch.ops())
    assert float_ops(batch.output) == set()
    assert below(FLOOR_DB[form], batch.sqnrs(target)) == {}


@pytest.mark.parametrize(("target", "scheme"), [("micro", "weight-int8"), ("gpu", "dynamic-int8")])
def test_hybrid_cells(job, table, target, scheme):
    names = having(table, target, "hybrid")
    batch = job(Together(names))
    assert batch.summary(target, scheme)["weights_quantized"] == len(names)
    assert sorted(batch.ops()) == sorted(name.upper() for name in names)
    assert below(FLOOR_DB["hybrid"], batch.sqnrs(target)) == {}


def stops_vela(name):
    return re.match("equal|not_equal|less|greater|select_v2", name)


def left_by_vela(batch):
    return {name.split(":")[0] for _, name in runtimes.ops_off_the_npu(batch.output)}


@pytest.mark.parametrize("form", ["int8", "int16"])
def test_npu_cells(job, table, form):
    names = [
        name for name in having(table, "micro", form) if not stops_vela(name) and (name, form) != ("prelu", "int16")
    ]
    batch = job(Together(names))
    summary = batch.summary("ethos-u", SCHEMES[form], "--strict", "--io-type", form, "--without", "clean-up")
    named = flagged(decision for decision in summary["decisions"] if decision["kind"] == "op_on_cpu")
    assert set(having(table, "ethos-u", form)) <= set(names)
    assert named == left_by_vela(batch) == set(names) - set(having(table, "ethos-u", form))


def assert_all_met(page, target, findings, outcome, *others):
    """Each limit that is not marked as untried has been met here, or has a test of its own among `others`."""
    section = page.split(f"## Limits of {target}\n")[1].split("\n## ")[0]
    limits = set(re.findall(rf"\| ([^|]*) \| {outcome} \|", section))
    unmet = {limit for limit in limits if "not tried" not in limit} - {finding["rule"] for finding in findings}
    assert {limit for limit in unmet if not any(other in limit for other in others)} == set()


@pytest.mark.parametrize("target", ["micro", "gpu"])
def test_limits_of_float_ops(job, table, page, target):
    names = [name for name in FORMS if table[target][name.split()[0]]]
    batch = job(Together(names))
    found = batch.inspect(batch.original, target)
    findings = found["breaches"] + found["ops_on_cpu"]
    doubted = flagged(finding for finding in findings if "not tried" in finding["rule"])
    unfit, whole = flagged(findings), builder.read(batch.original)
    # What the unset padding of SPACE_TO_BATCH_ND holds is luck.
    assert {name for name in unfit - doubted if runs_alone(target, whole, batch.sampled, name)} <= {
        "space_to_batch_nd padded"
    }
    fit = job(Together([name for name in names if name not in unfit]))
    assert below(FLOAT_DB, fit.sqnrs(target, fit.original)) == {}
    assert_all_met(
        page, target, findings, "fails or is wrong", "dequantize", "int4", "uint8", "each row", "table", "fused LSTM"
    )
    assert_all_met(page, target, findings, "runs on the CPU")


def test_limits_of_the_npu(job, table, page):
    every = job(Together(name for name in FORMS if "int8" in table["ethos-u"][name.split()[0]]))
    unfit = flagged(every.inspect(every.original, "micro")["breaches"]) | {
        "add int32",
        "transpose five-axes",
        "pad before-far",
    }
    batch = job(Together([name for name in every.sampled.positions if name not in unfit]))
    batch.quantize("litert", "int8", "--strict", "--io-type", "int8", "--without", "all")
    findings = batch.inspect(batch.output, "ethos-u")["ops_on_cpu"]
    assert flagged(findings) == left_by_vela(batch)
    assert_all_met(page, "ethos-u", findings, "runs on the CPU")


@pytest.mark.parametrize("form", ["int8", "int16"])
def test_what_stops_vela(job, table, form):
    names = [name for name in table["micro"] if stops_vela(name)] if form == "int8" else ["prelu", "pad before-far"]
    batch = job(Together(names))
    batch.quantize("litert", SCHEMES[form], "--strict", "--io-type", form, "--without", "clean-up")
    assert flagged(batch.inspect(batch.output, "ethos-u")["breaches"]) == set(names)
    for name in names:
        with pytest.raises(runtimes.Refused, match="could not run on NPU"):
            runtimes.ops_off_the_npu(runtimes.part_of(builder.read(batch.output), batch.sampled.positions[name]))
