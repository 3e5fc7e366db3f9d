"""A long benchmark's finished cells, kept so that a run resumes, and its tables in the docs."""

import argparse
import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

RESULTS = Path(__file__).parent / "results"
DOC = Path(__file__).parents[1] / "docs" / "papers.md"


class Cells:
    """One JSON line per cell. Delete the file to start afresh."""

    def __init__(self, name: str) -> None:
        RESULTS.mkdir(exist_ok=True)
        self._path = RESULTS / f"{name}.jsonl"
        self._path.touch()
        lines = map(json.loads, self._path.read_text().splitlines())
        self._cells = {tuple(key): value for key, value in lines}

    def get(self, *key: str) -> Any:
        return self._cells.get(key)

    def put(self, value: Any, *key: str) -> None:
        self._cells[key] = value
        with self._path.open("a") as file:
            print(json.dumps([key, value]), file=file)
        print(*key, value, flush=True)


def add_options(arguments: argparse.ArgumentParser, parts: Sequence[str]) -> None:
    def names(text: str) -> list[str]:
        return [name for name in text.split(",") if name]

    arguments.add_argument("--parts", type=names, default=parts, help=f"among {','.join(parts)}")
    arguments.add_argument("--sets", type=names, help="only these data sets")
    arguments.add_argument("--methods", type=names, help="only these columns of the table")
    arguments.add_argument("--docs", action="store_true", help=f"write the tables to {DOC.name}")


def among(names: Iterable[str], chosen: Sequence[str] | None) -> list[str]:
    return [name for name in names if chosen is None or name in chosen]


def short(value: float | None) -> str:
    return "not run" if value is None else f"{value:.3f}".removeprefix("0")


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def publish(name: str, text: str, to_docs: bool) -> None:
    """In the docs it replaces what stands between ``<!-- name -->`` and ``<!-- /name -->``."""
    print(f"\n{name}\n\n{text}")
    if to_docs:
        between = re.compile(f"(?<=<!-- {name} -->).*(?=<!-- /{name} -->)", re.DOTALL)
        page = DOC.read_text(encoding="utf-8")
        DOC.write_text(between.sub(lambda _: f"\n{text}\n", page), encoding="utf-8")
