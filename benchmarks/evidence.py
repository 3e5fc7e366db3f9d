"""Held-out checks of the estimates and their doubt: five folds, everything refitted in each."""

import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import statsmodels.api as sm
from scipy.special import logit

from benchmarks import cohorts
from casekin.arrays import Ints
from casekin.cases.casebase import CaseBase
from casekin.distances.recipe import Recipe
from casekin.distances.registry import default_distance
from casekin.evidence.calibration import Calibration, calibrate
from casekin.evidence.estimates import predict
from casekin.evidence.question import Measure, Question
from casekin.evidence.sensitivity import worth_measuring
from casekin.preparation.training import patient_folds
from casekin.retrieval.matcher import Matcher, learn
from casekin.retrieval.queries import Queries

COHORTS = "heart_four_sites,support2,gbsg,pbc,rotterdam"
FOLDS = 5
PROBES = 100
TIMED = 11

Fold = tuple[Matcher, Calibration, Queries, Ints]


def folds_of(cases: CaseBase, recipe: Recipe) -> Iterator[Fold]:
    folds = patient_folds(cases.patients, FOLDS, recipe.seed)
    for fold in range(FOLDS):
        matcher = learn(cases.take(np.flatnonzero(folds != fold)), recipe)
        rows = np.flatnonzero((folds == fold) & cases.target.known)
        codes = matcher.encoding.encode(cases.frame.take(rows))
        queries = Queries(tuple(cases.ids[rows]), codes, np.full(len(rows), -1), ((),) * len(rows))
        yield matcher, calibrate(matcher), queries, rows


def far_out(matcher: Matcher, queries: Queries) -> Queries:
    """The same patients with every number ten standard deviations above the mean."""
    far = np.nanmean(matcher.codes, axis=0) + 10 * np.nanstd(matcher.codes, axis=0)
    return replace(queries, codes=np.where(matcher.encoding.categorical, queries.codes, far))


def single_field(queries: Queries) -> Queries:
    """The same patients with one field each, taking the fields in turn."""
    count, width = queries.codes.shape
    kept = np.arange(width) == np.arange(count)[:, None] % width
    return replace(queries, codes=np.where(kept, queries.codes, np.nan))


def summary_seconds(matcher: Matcher, calibration: Calibration, queries: Queries) -> float:
    """The median time to work out the Patient page's summary, with its trials of the blanks."""
    seconds = []
    for query in range(min(TIMED, len(queries))):
        start = time.perf_counter()
        question = Question(matcher, calibration, queries.take(np.array([query])))
        if (outlook := question.summary.outlook) is not None:
            worth_measuring(question, Measure.of(outlook))
        seconds.append(time.perf_counter() - start)
    return float(np.median(seconds))


def measure(cases: CaseBase, recipe: Recipe) -> dict[str, str]:
    folds = list(folds_of(cases, recipe))
    predictions = [predict(*fold[:3]) for fold in folds]
    target = cases.target.take(np.concatenate([fold[3] for fold in folds]))

    def pooled(name: str) -> np.ndarray:
        return np.concatenate([getattr(one, name) for one in predictions])

    matcher, calibration, queries, _ = folds[0]
    probes = queries.take(np.arange(min(PROBES, len(queries))))
    far = predict(matcher, calibration, far_out(matcher, probes)).precedent
    single = predict(matcher, calibration, single_field(probes)).precedent
    figures = {
        "counted": "/".join(str(fold[1].counted) for fold in folds),
        "none": f"{np.mean(pooled('precedent') == 'none'):.3f}",
        "weak": f"{np.mean(pooled('precedent') == 'weak'):.3f}",
        "ten SD out, none": f"{np.mean(far == 'none'):.2f}",
        "one field, good": f"{np.mean(single == 'good'):.2f}",
        "summary": f"{summary_seconds(matcher, calibration, queries):.3f} s",
    }
    if target.kind == "class":
        truth = target.values.astype(int)
        odds = sm.add_constant(logit(pooled("probabilities")[:, -1]))
        slope = sm.Logit(truth == len(target.classes) - 1, odds).fit(disp=False).params[1]
        figures["coverage"] = f"{pooled('sets')[np.arange(len(truth)), truth].mean():.3f}"
        figures["slope"] = f"{slope:.3f}"
    if target.kind == "time":
        risk = pooled("risk")
        sooner = target.events[:, None] & (target.values[:, None] < target.values)
        figures["concordance"] = f"{(np.sign(risk[:, None] - risk)[sooner].mean() + 1) / 2:.3f}"
    return figures


def main() -> None:
    parser = cohorts.parser(__doc__)
    parser.add_argument("--cohorts", default=COHORTS)
    parser.add_argument("--distance")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for name in options.cohorts.split(","):
        cases = cohorts.load(options.data, name)
        recipe = Recipe(options.distance or default_distance(cases.target.kind), seed=options.seed)
        figures = measure(cases, recipe)
        print(
            name, recipe.distance, *(f"{k}: {v}" for k, v in figures.items()), sep=" | ", flush=True
        )


if __name__ == "__main__":
    main()
