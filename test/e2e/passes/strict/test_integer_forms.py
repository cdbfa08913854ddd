"""Under --strict, a transformer has no float op, and stays right."""

import json

import numpy as np
import pytest

from e2e.passes.static.one_op_models import Sampled
from e2e.passes.static.quantizing import Quantized
from e2e.passes.strict import transformer_models as models
from support import builder, litert, runtimes, statistics_file


@pytest.fixture
def strict(quantfold, tmp_path):
    return lambda model, *flags, **keywords: Quantized(quantfold, tmp_path, model, "--strict", *flags, **keywords)


def float_ops(result):
    return [op for op in result.ops() if op.endswith("FLOAT32") and not op.startswith("DEQUANTIZE")]


def reasons(result):
    return [decision.get("reason") or "" for decision in json.loads(result.done.stdout)["decisions"]]


def rewritten_norms(result):
    return reasons(result).count("a norm's variance would round to zero")


@pytest.mark.parametrize(("scheme", "floor"), [("int16x8", 42), ("int8", 33)])
def test_each_spelling_of_a_norm_keeps_its_quiet_rows(strict, scheme, floor):
    m = models.applied(models.NORMS.values(), 100)
    result = strict(m, scheme=scheme)
    assert rewritten_norms(result) == len(models.NORMS)
    assert not float_ops(result)
    for kernels in litert.KERNELS:
        assert {name: db for name, db in zip(models.NORMS, result.sqnrs(kernels), strict=True) if db < floor} == {}


def test_an_l2_normalization_gets_a_form_where_it_has_no_kernel(strict):
    m = models.applied([lambda x: x.op("L2_NORMALIZATION")], 100)
    assert strict(m, scheme="int16x8").worst_sqnr() > 42
    assert "L2_NORMALIZATION:INT8" in strict(m).ops()


def test_norms_run_on_micro_and_on_the_npu(strict):
    m = models.applied([models.torch_layer_norm, models.keras_layer_norm, models.llama_rms_norm], 100)
    result = strict(m, "--target", "ethos-u", "--io-type", "int16", scheme="int16x8")
    assert min(runtimes.sqnrs("micro", result.original, result.path, m.samples)) > 38
    assert runtimes.ops_off_the_npu(result.path) == []


@pytest.mark.parametrize(("ratio", "roots"), [(1, 1), (20, 2), (300, 3)])
def test_rows_are_evened_out_only_as_often_as_they_need(strict, ratio, roots):
    result = strict(models.applied([models.torch_layer_norm], ratio), scheme="int16x8")
    assert result.ops().count("RSQRT:INT16") == roots
    assert result.worst_sqnr() > 35


def test_a_norm_takes_rows_that_no_sample_had(strict):
    m = models.applied([models.torch_layer_norm], 30)
    result = strict(m, scheme="int16x8")
    for factor in (1.4, 0.7):
        assert result.worst_sqnr({"x0": m.samples["x0"] * factor}) > 38
    padded = m.samples["x0"].copy()
    padded[:, :, 5:] = 0
    assert result.worst_sqnr({"x0": padded}) > 38


def test_a_norm_of_dynamic_rows_runs_at_any_length(strict):
    m = models.applied([models.keras_layer_norm], 30)
    for tensor in m.graph.table.tensors:
        if len(tensor.shape) == 3:
            tensor.shapeSignature = [1, -1, tensor.shape[2]]
    result = strict(m, scheme="int16x8")
    rows = m.samples["x0"][0, :, :5]
    assert litert.sqnr(litert.run(result.original, [rows])[0], litert.run(result.path, [rows])[0]) > 38


def test_what_only_looks_like_a_norm_is_left_alone(strict):
    def crossed(x):
        square = x.reshape(1, 24, 16).dense(24)
        return square * ((square * square).reduce() + 1.0).op("RSQRT").reshape(1, 1, 24)

    def of_other_rows(x):
        return x.op("ABS") * ((x * x).reduce() + 1.0).op("RSQRT")

    def half_centred(x):
        mean = x.reduce()
        centred = x - mean
        return (x - mean * 0.5) * ((centred * centred).reduce() + 1.0).op("RSQRT")

    def bounded_variance(x):
        return x * (x * x).reduce().binary("MAXIMUM", 1.0).op("RSQRT")

    result = strict(models.applied([crossed, of_other_rows, half_centred, bounded_variance], 2), scheme="int16x8")
    assert rewritten_norms(result) == 0
    assert result.worst_sqnr() > 35


def test_rows_too_quiet_for_int16_are_reported(strict):
    result = strict(models.applied([models.llama_rms_norm], 1e5), scheme="int16x8")
    assert any("quiet rows will be noisy" in reason for reason in reasons(result))


def test_calibrate_measures_the_values_inside_a_norm(quantfold, tmp_path):
    m = models.applied([models.keras_layer_norm], 10)
    entries = statistics_file.calibrate(quantfold, tmp_path, m.model, m.samples)
    parts = {key[2]: entry for key, entry in entries.items() if len(key) == 3}
    assert set(parts) == {"row_mean", "centred", "normalized", "gained"}
    x = m.samples["x0"]
    centred = x - x.mean(-1, keepdims=True)
    statistics_file.assert_describes(parts["centred"], centred)
    statistics_file.assert_describes(parts["normalized"], centred / centred.std(-1, keepdims=True))


def test_statistics_without_them_leave_the_norm_and_say_why(quantfold, tmp_path):
    m = models.applied([models.torch_layer_norm], 100)
    statistics_file.calibrate(quantfold, tmp_path, m.model, m.samples)
    stats = json.loads((tmp_path / "stats.json").read_text())
    stats["tensors"] = [tensor for tensor in stats["tensors"] if "part" not in tensor]
    (tmp_path / "stats.json").write_text(json.dumps(stats))
    flags = ["--scheme", "int16x8", "--stats", tmp_path / "stats.json", "-o", tmp_path / "out.tflite"]
    done = quantfold("quantize", tmp_path / "model.tflite", *flags, "--strict", status=1)
    assert "the statistics lack the values inside norms" in done.stderr
    assert "--strict forbids" in done.stderr
    assert not (tmp_path / "out.tflite").exists()
    quantfold("quantize", tmp_path / "model.tflite", *flags)


@pytest.mark.parametrize(("target", "runtime"), [("litert", "cpu"), ("micro", "micro")])
@pytest.mark.parametrize(("scheme", "floor"), [("int16x8", 36), ("int8", 27)])
def test_an_encoder_has_no_float_op(strict, target, runtime, scheme, floor):
    m = models.encoder(models.keras_layer_norm, models.tanh_gelu)
    result = strict(m, "--target", target, scheme=scheme)
    assert not float_ops(result)
    assert ("GELU" in builder.op_names(result.table)) == (target == "litert")
    assert min(runtimes.sqnrs(runtime, result.original, result.path, m.samples)) > floor
    assert ("FULLY_CONNECTED:INT8" in result.ops()) == (scheme == "int8")


def test_attention_gives_no_weight_to_hundreds_of_masked_keys(strict):
    m = Sampled()
    scores, values = models.Value(m, m.real([1, 4, 1024], -4, 4)), models.Value(m, m.real([1, 1024, 8], -1, 1))
    m.samples["x1"][:, 8:] = 1
    weights = (scores + np.where(np.arange(1024) < 8, 0, -np.inf)).op("SOFTMAX", beta=1.0)
    m.graph.output(weights.op("BATCH_MATMUL", (1, 4, 8), values.index).index)
    assert min(strict(m, scheme="int16x8").sqnrs()) > 50  # The softmax alone gives 26 dB.


def test_int16_can_be_left_out(strict):
    m = models.encoder(models.llama_rms_norm, lambda x: x.op("GELU"))
    (widened,) = strict(m).sqnrs()
    result = strict(m, "--without", "int16")
    assert not [op for op in result.ops() if op.endswith("INT16")]
    assert 12 < result.sqnrs()[0] < widened - 6


@pytest.mark.parametrize("flags", [[], ["--no-int16"]])
def test_tune_follows_no_int16(quantfold, tmp_path, flags):
    m = models.applied([lambda x: models.llama_rms_norm(x.dense(32)).dense(32)], 2)
    np.savez(tmp_path / "samples.npz", **m.samples)
    flags = [*flags, "--scheme", "int8", "--strict", "--calibration", tmp_path / "samples.npz", "--min-sqnr", "15"]
    quantfold("tune", m.model.save(tmp_path / "float.tflite"), "-o", tmp_path / "out.tflite", *flags)
    types = {builder.type_name(tensor) for tensor in builder.read(tmp_path / "out.tflite").subgraphs[0].tensors}
    assert ("INT16" in types) == ("--no-int16" not in flags)


def test_a_plain_network_stays_int8(strict):
    m = models.applied([lambda x: x.dense(32).op("RELU").dense(10).op("SOFTMAX", beta=1.0)], 3)
    assert not [op for op in strict(m).ops() if op.endswith("INT16")]


def test_a_wide_gelu_stays_sharp_on_micro(strict):
    m = Sampled()
    x = models.Value(m, m.real([1, 256], -3, 3))
    m.samples["x0"][0, 0, :2] = -80, 80
    m.graph.output(x.op("GELU").index)
    result = strict(m, "--target", "micro", scheme="int16x8")
    assert min(runtimes.sqnrs("micro", result.original, result.path, {"x0": m.samples["x0"][1:]})) > 48


def test_a_cast_saturates_beyond_its_integers(strict):
    m = Sampled()
    m.graph.output((models.Value(m, m.indices([1, 8], 100)).op("CAST") * 0.01).index)
    result = strict(m)
    assert "CAST:INT8" in result.ops()
    assert result.worst_sqnr() > 40
    assert litert.run(result.path, [np.full([1, 8], 200, np.int32)])[0].min() > 0.98


@pytest.mark.parametrize("op", ["EMBEDDING_LOOKUP", "GATHER"])
def test_each_row_of_a_table_keeps_its_own_precision(strict, op):
    m = Sampled()
    table = m.rng.normal(0, 1, [1024, 64])
    table[-1] *= 30
    ids, table = m.indices([16], 1023), m.floats(table)
    m.op(op, [ids, table] if op == "EMBEDDING_LOOKUP" else [table, ids], [16, 64])
    result = strict(m, scheme="int16x8")
    assert result.worst_sqnr() > 38
    assert result.path.stat().st_size < 0.28 * result.original.stat().st_size
