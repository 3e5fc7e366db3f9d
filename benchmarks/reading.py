"""How fast cases are read: beside pandas, as tables grow, and past the limits."""

import gzip
import resource
import tempfile
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.cohorts import parser, path_of
from casekin.cases.profile import profiles
from casekin.errors import CasekinError
from casekin.reading.pipeline import read_cases
from casekin.reading.queries import read_patient


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--largest", action="store_true", help="also 2 million rows by 100")
    given = arguments.parse_args()
    _beside_pandas(path_of(given.data, "diabetes130"))
    _one_patient(path_of(given.data, "support2"))

    shapes = [(10_000, 50), (100_000, 50), (100, 10_000), (100, 100_000)]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "cases.csv"
        for rows, columns in shapes + [(2_000_000, 100)] * given.largest:
            _write(path, rows, columns)
            print(f"{rows:,} by {columns:,} ({path.stat().st_size / 1e6:.0f} MB): {_apart(path)}")
        path = Path(folder) / "huge.csv.gz"
        path.write_bytes(gzip.compress(b"1,2,3,4,5,6,7,8,9,0\n" * 1_000_000) * 500)
        print(f"10 GB packed into {path.stat().st_size / 1e6:.0f} MB: {_apart(path)}")


def _beside_pandas(path: Path) -> None:
    def ours() -> None:
        cases = read_cases(path)
        profiles(cases, cases.schema.columns)

    theirs = partial(pd.read_csv, path)
    warnings.simplefilter("ignore", pd.errors.DtypeWarning)
    own, peer = np.median([(_seconds(ours), _seconds(theirs)) for _ in range(7)], axis=0)
    print(f"diabetes130 read and profiled: {own:.2f} s, {own / peer:.1f} times pandas.read_csv")


def _one_patient(path: Path) -> None:
    cases = read_cases(path)
    fields = cases.frame.iloc[1].dropna().to_dict()
    seconds = _seconds(lambda: [read_patient(cases.schema, fields) for _ in range(1000)])
    print(f"one patient of {len(fields)} fields: {seconds * 1000:.0f} µs")


def _write(path: Path, rows: int, columns: int) -> None:
    """An id, and then a category for every four numbers; the widest tables are all numbers."""
    random = np.random.default_rng(0)
    cells = random.normal(50, 10, (min(rows, 10_000), columns - 1)).round(2).astype(str)
    if columns <= 100:
        cells[:, ::5] = random.choice(["low", "normal", "high"], cells[:, ::5].shape)
    lines = [",".join(row) for row in cells]
    with path.open("w") as file:
        file.write(",".join(["id", *(f"x{place}" for place in range(1, columns))]) + "\n")
        file.writelines(f"P{row},{lines[row % len(lines)]}\n" for row in range(rows))


def _apart(path: Path) -> str:
    """In a fresh process, so that the peak of memory is this file's."""
    with ProcessPoolExecutor(1, get_context("forkserver")) as process:
        return process.submit(_measure, path).result()


def _measure(path: Path) -> str:
    read_cases(pd.DataFrame({"x": ["1,5", "2"]}))
    before, start = _peak_megabytes(), time.process_time()
    try:
        result = f"{len(read_cases(path)):,} cases"
    except CasekinError:
        result = "refused"
    return f"{result} in {time.process_time() - start:.2f} s, {_peak_megabytes() - before:.0f} MB"


def _peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def _seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


if __name__ == "__main__":
    main()
