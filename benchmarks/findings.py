"""Sets of codes: rare diseases by their findings, stays by their diagnoses, and a search's time."""

import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, diags_array
from sklearn.metrics import roc_auc_score

import casekin
from benchmarks.cohorts import OPTIONS, parser, path_of
from casekin.arrays import Array, Floats, Ints
from casekin.cases.codes.hierarchy import Hierarchy
from casekin.distances.overlap import CodePostings
from casekin.distances.recipe import Recipe
from casekin.evidence.estimate.calibration import calibrate
from casekin.evidence.estimate.estimates import predict
from casekin.reading.queries import read_patients
from casekin.retrieval.matcher import learn
from casekin.retrieval.queries import strangers_in
from casekin.sources.findings.ontologies import read_hierarchy

SHOWN = 10


def _matrix(lists: list[list[str]], terms: dict[str, int]) -> Any:
    pairs = {(row, terms[one]) for row, own in enumerate(lists) for one in own if one in terms}
    return csr_array(
        (np.ones(len(pairs)), tuple(np.array(sorted(pairs)).T)), (len(lists), len(terms))
    )


def _peers(stored: list[list[str]], new: list[list[str]], ontology: Hierarchy) -> dict[str, Floats]:
    """New patients by stored ones: each peer's similarity."""
    terms = {one: n for n, one in enumerate(sorted({t for own in stored + new for t in own}))}
    cases, queries = _matrix(stored, terms), _matrix(new, terms)
    counts, lengths = cases.sum(axis=0), cases.sum(axis=1)
    content = np.log((len(stored) + 1) / (counts + 0.5))
    shared = (queries @ diags_array(content) @ cases.T).toarray()
    rarity = np.log(1 + (len(stored) - counts + 0.5) / (counts + 0.5))
    saturation = 2.2 / (1 + 1.2 * (0.25 + 0.75 * lengths / lengths.mean()))

    above = [sorted(ontology.ancestors(term)) for term in terms]
    nodes = {one: n for n, one in enumerate(sorted({t for own in above for t in own}))}
    closure = _matrix(above, nodes)
    information = np.log((len(stored) + 1) / (((cases @ closure) > 0).sum(axis=0) + 1))
    resnik = np.zeros((len(terms), len(terms)), np.float32)
    below = closure.tocsc()
    for node in np.argsort(information):
        members = below.indices[below.indptr[node] : below.indptr[node + 1]]
        resnik[np.ix_(members, members)] = information[node]
    to_case = np.maximum.reduceat(resnik[cases.indices], cases.indptr[:-1])
    to_query = np.maximum.reduceat(resnik[queries.indices], queries.indptr[:-1])
    return {
        "simGIC": shared / ((queries @ content)[:, None] + cases @ content - shared),
        "BM25": (queries @ diags_array(rarity) @ cases.T).toarray() * saturation,
        "Resnik's best match": (queries @ to_case.T) / queries.sum(axis=1)[:, None]
        + (cases @ to_query.T).T / lengths,
    }


def rare_diseases(data: Path) -> None:
    folder = data / "findings"
    stored, new = (pd.read_csv(folder / name) for name in ("cases.csv", "new.csv"))

    def report(name: str, rows: Ints) -> None:
        same = stored["diagnosis"].to_numpy()[rows] == new["diagnosis"].to_numpy()[:, None]
        print(f"| {name} | {same[:, 0].mean():.3f} | {same.any(axis=1).mean():.3f} |", flush=True)

    print("| Method | Same diagnosis first | Among ten |")
    options: dict[str, dict[str, Any]] = {
        "Default options": {},
        "With the ontology": {"hierarchy": {"findings": str(folder / "hp.obo.gz")}},
        "Without what was ruled out": {"ignore": "absent,source"},
    }
    for name, own in options.items():
        retriever = casekin.fit(
            casekin.read_cases(folder / "cases.csv", outcome="diagnosis", **own)
        )
        found = retriever.retrieve_many(new.drop(columns="diagnosis"), SHOWN)
        report(name, np.array([near.rows for near in found]))
    lists = [frame["findings"].str.split(";").tolist() for frame in (stored, new)]
    for name, scores in _peers(lists[0], lists[1], read_hierarchy(folder / "hp.obo.gz")).items():
        report(name, np.argsort(-scores, axis=1, kind="stable")[:, :SHOWN])


def diagnoses(data: Path) -> None:
    """6,000 stays are stored, and the stays of other patients are asked about."""
    frame = pd.read_csv(path_of(data, "diabetes130"), dtype=str, keep_default_na=False)
    frame = frame.sample(frac=1, random_state=0)
    stored = frame[:6000]
    new = frame[~frame["patient_nbr"].isin(stored["patient_nbr"])][:6000]
    ours, theirs = (side["diag_1"].str.partition(".")[0].to_numpy() for side in (new, stored))
    asked = (pd.Series(theirs).value_counts().reindex(ours).to_numpy() >= 20) & (ours != "")
    print("| Diagnoses as | Share of the ten | Patients with none | Readmission AUC |")
    for name, plain in (("One set", []), ("Three categories", ["diag_1", "diag_2", "diag_3"])):
        options = OPTIONS["diabetes130"]
        options = options | {"categorical": options["categorical"] + plain}
        matcher = learn(casekin.read_cases(stored, id="case_id", **options), Recipe("blend"))
        queries = strangers_in(matcher.encoding, read_patients(matcher.cases.schema, new).frame)
        rows = np.array([near.rows for near in matcher.search(queries, SHOWN)])
        same = (theirs[rows] == ours[:, None])[asked]
        chances = predict(matcher, calibrate(matcher), queries).probabilities
        assert chances is not None
        early = chances[:, matcher.cases.target.classes.index("<30")]
        auc = roc_auc_score(new["readmitted"] == "<30", early)
        print(f"| {name} | {same.mean():.3f} | {1 - same.any(axis=1).mean():.3f} | {auc:.3f} |")


def speed(data: Path) -> None:
    """Synthetic: 100,000 cases with 20,000 codes, whose frequencies follow Zipf's law."""
    rng, count, distinct = np.random.default_rng(0), 100_000, 20_000
    shares = 1 / np.arange(1, distinct + 1)
    drawn = rng.choice(distinct, (count + 200, 12), p=shares / shares.sum())
    drawn[:distinct, 0] = np.arange(distinct)
    lists = [[f"F{code}x" for code in row] for row in drawn.tolist()]
    frame = pd.DataFrame({"findings": [";".join(own) for own in lists]})
    frame["outcome"] = np.where((drawn == 5).any(axis=1) ^ (rng.random(len(frame)) < 0.2), "a", "b")
    matcher = learn(casekin.read_cases(frame[:count], outcome="outcome"), Recipe("blend"))
    queries = strangers_in(matcher.encoding, frame[count:])
    singles = [queries.take(np.array([row])) for row in range(len(queries))]

    matrix = _matrix(lists, {f"F{code}x": code for code in range(distinct)})
    weighted = matrix @ diags_array(np.log(count / matrix.sum(axis=0)))
    by_case, by_code = matrix[:count], matrix[:count].T.tocsr()
    rows = [weighted[[row]] for row in range(count, len(lists))]

    def top(scores: Array) -> Ints:
        return np.argpartition(-scores.ravel(), SHOWN)[:SHOWN]

    searches: dict[str, Callable[[int], object]] = {
        "Casekin, the whole search": lambda n: matcher.search(singles[n], SHOWN),
        "SciPy, cases by codes": lambda n: top((by_case @ rows[n].T).toarray()),
        "SciPy, codes by cases": lambda n: top((rows[n] @ by_code).toarray()),
    }
    print("| One top ten | CPU ms |")
    for name, search in searches.items():
        search(0)
        start = time.process_time()
        for number in range(len(rows)):
            search(number)
        print(f"| {name} | {(time.process_time() - start) / len(rows) * 1000:.2f} |")
    vocabulary, texts = matcher.encoding.vocabularies["findings"], matcher.sets["findings"].tolist()
    tracemalloc.start()
    index = CodePostings(vocabulary, texts)
    print(f"The index holds {tracemalloc.get_traced_memory()[0] / by_case.nnz:.1f} bytes a code.")
    del index


def main() -> None:
    parts = {part.__name__: part for part in (rare_diseases, diagnoses, speed)}
    arguments = parser(__doc__)
    arguments.add_argument("--only", nargs="+", choices=list(parts), default=list(parts))
    given = arguments.parse_args()
    for name in given.only:
        parts[name](given.data)


if __name__ == "__main__":
    main()
