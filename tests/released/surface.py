"""What a program can depend on: flags, arguments and JSON keys.

``python -m tests.released.surface > tests/released/COMMIT.txt`` records those of a release.
"""

import inspect
import io
import json
import re
import tempfile
from contextlib import chdir, redirect_stderr, redirect_stdout, suppress
from pathlib import Path

import casekin
from casekin.cli.main import main
from tests.cohorts import clinic_cases, clinic_frame

_OUTCOMES = {
    "class": "--outcome outcome",
    "number": "--outcome outcome",
    "time": "--time months --event status=died",
}
_RUNS = (
    "inspect cases.csv {outcome} --json",
    "fit cases.csv {outcome} --trees 20 --out p.casekin",
    "retrieve p.casekin --case C0001 --json",
    "retrieve p.casekin --query new.csv --json",
    "evaluate cases.csv {outcome} --distance gower,euclidean --cv 2x1 --json",
    "groups p.casekin --out groups.csv --json",
    "add p.casekin new.csv --preview --json",
    "add p.casekin new.csv --json",
    "history p.casekin --json",
)


def surface():
    return {*_flags(), *_arguments(), *_json_keys()}


def _printed(arguments):
    with (
        redirect_stdout(io.StringIO()) as out,
        redirect_stderr(io.StringIO()),
        suppress(SystemExit),
    ):
        main(arguments.split())
    return out.getvalue()


def _flags():
    for command in re.findall(r"^  (\w+) ", _printed("--help").split("Commands:")[1], re.M):
        for names in re.findall(
            r"^  (-\S+(?:(?:, | / )-\S+)*)", _printed(f"{command} --help"), re.M
        ):
            yield from (f"casekin {command} {flag}" for flag in re.findall(r"-[\w-]+", names))


def _arguments():
    retriever = casekin.fit(clinic_cases(30), "gower")
    methods = {
        f"retriever.{name}": getattr(retriever, name)
        for name in dir(type(retriever))
        if not name.startswith("_") and callable(getattr(retriever, name))
    }
    for name, thing in ({n: getattr(casekin, n) for n in casekin.__all__} | methods).items():
        yield name
        if inspect.isroutine(thing) or name == "NeighboursClassifier":
            for place, one in enumerate(inspect.signature(thing).parameters.values()):
                yield f"{name}({one.name})"
                if one.kind == one.POSITIONAL_OR_KEYWORD:
                    yield f"{name}({one.name} in place {place})"


def _json_keys():
    for kind, outcome in _OUTCOMES.items():
        frame = clinic_frame(90, outcome=kind)
        with tempfile.TemporaryDirectory() as folder, chdir(Path(folder)):
            frame[:87].to_csv("cases.csv", index=False)
            frame[87:].to_csv("new.csv", index=False)
            for run in _RUNS:
                printed = _printed(run.format(outcome=outcome))
                if "--json" in run:
                    yield from _keys(json.loads(printed), f"{kind}: {run.split()[0]} ")


def _keys(value, path):
    if isinstance(value, dict):
        for key, inner in value.items():
            if not re.fullmatch(r"C\d+|\d+", key):
                yield f"{path}.{key}"
                yield from _keys(inner, f"{path}.{key}")
    elif isinstance(value, list):
        for inner in value:
            yield from _keys(inner, f"{path}[]")


if __name__ == "__main__":
    print(*sorted(surface()), sep="\n")
