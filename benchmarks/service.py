"""Times ``casekin serve`` against ``Retriever.answer`` on 100,000 cases, and with 8 clients."""

import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import httpx
import numpy as np

import casekin
from benchmarks import cohorts
from casekin.api import Retriever
from casekin.cases.display import plain
from casekin.project.answering import basis_of
from casekin.project.files import open_file
from tests.service.running import serving

_STORED, _CLIENTS, _TURN = 100_000, 8, 20

Fields = dict[str, Any]


def timed(ask: Callable[[Fields], Any], patients: list[Fields]) -> list[tuple[float, Any]]:
    found = []
    for patient in patients:
        start = time.perf_counter()
        reply = ask(patient)
        found.append((1000 * (time.perf_counter() - start), reply))
    return found


def measure(path: Path, patients: list[Fields]) -> None:
    basis = basis_of(open_file(path))
    retriever = Retriever(basis.matcher, basis)  # the peer writes no history
    with serving(path, "--rate", 10**6) as service:

        def direct(patient: Fields) -> Any:
            return retriever.answer(patient).to_dict()

        def over(http: httpx.Client) -> Callable[[Fields], Any]:
            return lambda patient: http.post("/v1/answer", json={"patient": patient}).json()

        def client(own: list[Fields]) -> list[tuple[float, Any]]:
            with httpx.Client(
                base_url=service.url, headers=service.http.headers, timeout=60, trust_env=False
            ) as http:
                return timed(over(http), own)

        direct(patients[0])
        here, there = [], []
        for start in range(0, len(patients), _TURN):  # in turns, so that both meet the same load
            here += timed(direct, patients[start : start + _TURN])
            there += timed(over(service.http), patients[start : start + _TURN])
            time.sleep(0.5)  # the history's last write is not to slow the peer down
        began = time.perf_counter()
        with ThreadPoolExecutor(_CLIENTS) as pool:
            crowds = list(pool.map(client, [patients[n::_CLIENTS] for n in range(_CLIENTS)]))
        seconds = time.perf_counter() - began
    crowd = [crowds[n % _CLIENTS][n // _CLIENTS] for n in range(len(patients))]
    peer = np.median([ms for ms, _ in here])
    print(f"Retriever.answer().to_dict(): median {peer:.1f} ms")
    for name, runs in (("one client", there), (f"{_CLIENTS} clients", crowd)):
        median, slow = np.quantile([ms for ms, _ in runs], [0.5, 0.95])
        errors = sum(own != other for (_, own), (_, other) in zip(runs, here, strict=True))
        print(
            f"{name}: median {median:.1f} ms ({median / peer:.2f} times), 95% under {slow:.1f} ms, "
            f"{errors} of {len(runs)} errors or other answers"
        )
    print(f"{_CLIENTS} clients together: {len(crowd) / seconds:.0f} answers a second")
    print(f"In the history: {open_file(path).actions().count('query')} of {2 * len(patients)}")


def main() -> None:
    parser = cohorts.parser(__doc__)
    parser.add_argument("--patients", type=int, default=400)
    arguments = parser.parse_args()
    cases = cohorts.load(arguments.data, "diabetes130")
    names = [column.name for column in cases.schema.features]
    rows = cases.frame[_STORED:][names][: arguments.patients].to_dict("records")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "p.casekin")
        casekin.fit(cases.take(np.arange(_STORED))).save(path)
        measure(path, [{name: plain(value) for name, value in row.items()} for row in rows])


if __name__ == "__main__":
    main()
