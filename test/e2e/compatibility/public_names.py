"""Lists the names that a program can depend on, one to a line, as a build has them."""

import inspect
import json
import re
import subprocess


def _printed(*command, **options):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True, **options).stdout


def _options(page, kind):
    """From a reference page, which the build makes from the descriptors that also parse the options."""
    for section in re.split(r"^## ", page.read_text(), flags=re.MULTILINE)[1:]:
        owner = f"{kind} {section.split()[0]}"
        yield owner
        for usage, meaning in re.findall(r"^\| `(.+?)` \| (.*) \|$", section, re.MULTILINE):
            flags, value = re.fullmatch(r"((?:-\w, )?[\w-]+)[ =]?(?:\[NAME=\])?(.*?)(?:\.\.\.)?", usage).groups()
            for flag in flags.split(", "):
                yield f"{owner} {flag}"
            if listed := re.search(r": ([a-z\d-]+(?:, (?:or )?[a-z\d-]+)+)$", meaning):
                value = listed[1].replace(" or ", " ")
            if value.islower():
                yield from (f"{owner} {flag}={choice}" for choice in re.findall(r"[\w-]+", value))


def _keys(value, path):
    if isinstance(value, dict):
        for key, item in value.items():
            yield f"{path}.{key}"
            yield from _keys(item, f"{path}.{key}")
    elif isinstance(value, list):
        for item in value:
            yield from _keys(item, f"{path}[]")


def _json_keys(build, example, scratch):
    model, samples = example / "model.tflite", [example / "calibration.npz", "--steps", 1]
    runs = [
        ["quantize", model, "-o", "dynamic.tflite"],
        ["quantize", model, "-o", "int8.tflite", "--scheme", "int8", "--calibration", *samples],
        ["inspect", "int8.tflite"],
        ["compare", model, "int8.tflite", example / "evaluation.npz", "--steps", 1, "--labels", example / "labels.npy"],
        ["tune", model, "-o", "tuned.tflite", "--scheme", "weight-int4", "--min-sqnr", 45, "--calibration", *samples],
    ]
    for run in runs:
        yield from _keys(json.loads(_printed(build / "bin/quantfold", *run, "--json", cwd=scratch)), f"json {run[0]}")


def _python(package):
    for name in package.__all__:
        item = getattr(package, name)
        yield f"python {name}"
        if inspect.isfunction(item):
            for position, parameter in enumerate(inspect.signature(item).parameters.values()):
                place = position if parameter.kind == parameter.POSITIONAL_OR_KEYWORD else "keyword"
                yield f"python {name}({parameter.name}: {place})"
        else:
            members = {*vars(item), *inspect.get_annotations(item)}
            yield from (f"python {name}.{member}" for member in members if not member.startswith("_"))


def _c(headers):
    """Whole declarations, since a changed type breaks a caller as a changed name does."""
    for header in headers.glob("*.h"):
        text = re.sub(r"//.*", "", header.read_text())
        for declaration in re.findall(r"^\w[^;{\n]*[qQ]uantfold\w+\([^;]*\);|QUANTFOLD_\w+ = \d+", text, re.MULTILINE):
            yield f"c {header.name} {' '.join(declaration.split())}"


def public_names(root, build, package, scratch):
    return {
        *_options(build / "reference/commands.md", "command"),
        *_options(build / "reference/passes.md", "pass"),
        *_json_keys(build, root / "examples/waveforms", scratch),
        *_python(package),
        *_c(root / "include/quantfold"),
    }
