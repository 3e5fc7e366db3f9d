"""Held-out checks of the estimates and their doubt: five folds, everything refitted in each."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchmarks import cohorts
from casekin.arrays import Floats, Ints
from casekin.cases.casebase import CaseBase
from casekin.cases.horizons import usual_horizon
from casekin.cases.outcomes import Target
from casekin.distances.recipe import Recipe
from casekin.distances.registry import default_distance
from casekin.evaluation.models import MODELS, Problem
from casekin.evidence.curves import Curve
from casekin.evidence.estimate.calibration import Calibration, calibrate
from casekin.evidence.estimate.estimates import predict
from casekin.evidence.scores.brier import brier_errors
from casekin.evidence.scores.skill import main_score
from casekin.preparation.training import Training, patient_folds
from casekin.progress import silent
from casekin.retrieval.matcher import Matcher, learn
from casekin.retrieval.queries import Queries, strangers

COHORTS = "heart_four_sites,support2,gbsg,pbc,rotterdam,flchain,icu_stays,pbc_visits"
HORIZONS = {"pbc_visits": 730.5}
FOLDS = 5
PROBES = 100

Fold = tuple[Matcher, Calibration, Queries, Ints]


def folds_of(cases: CaseBase, recipe: Recipe) -> Iterator[Fold]:
    folds = patient_folds(cases.patients, FOLDS, recipe.seed)
    for fold in range(FOLDS):
        matcher = learn(cases.take(np.flatnonzero(folds != fold)), recipe)
        rows = np.flatnonzero((folds == fold) & cases.target.known)
        queries = strangers(matcher.encoding.encode(cases.frame.take(rows)))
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


def plain_risks(matcher: Matcher, queries: Queries, horizon: float | None) -> Floats:
    """By logistic or Cox regression, which picks the tenths without the estimate's help."""
    cases = matcher.cases
    training = Training(matcher.codes, matcher.encoding.categorical, cases.target, cases.patients)
    problem = Problem(training.take(cases.target.known), queries.codes, matcher.recipe, horizon)
    estimates = MODELS["model-linear"].forecast(problem, silent).estimates
    return estimates.reshape(len(queries), -1)[:, -1]


def happened(target: Target, horizon: float | None) -> float:
    """The share in the last class, or with the event by the horizon."""
    if horizon is None:
        return float(np.mean(target.values == len(target.classes) - 1))
    count = len(target.values)
    curve = Curve(target.values, target.events, target.competing, np.full(count, 1 / count), count)
    return float(curve.risk(np.array([min(horizon, curve.end)]))[0])


def measure(cases: CaseBase, recipe: Recipe, horizon: float | None = None) -> dict[str, str]:
    """For classes or a time."""
    horizon = horizon or usual_horizon(cases) if cases.target.kind == "time" else None
    folds, times = list(folds_of(cases, recipe)), [horizon] if horizon else []
    predictions = [predict(*fold[:3], times=times) for fold in folds]
    rows = np.concatenate([fold[3] for fold in folds])
    target = cases.target.take(rows)

    def pooled(name: str) -> np.ndarray:
        return np.concatenate([getattr(one, name) for one in predictions])

    matcher, calibration, queries, _ = folds[0]
    probes = queries.take(np.arange(min(PROBES, len(queries))))
    far = predict(matcher, calibration, far_out(matcher, probes)).precedent
    single = predict(matcher, calibration, single_field(probes)).precedent
    ranking = pooled("risk" if horizon else "probabilities")
    score = main_score(target, ranking, cases.patients[rows])
    figures = {
        "counted": "/".join(str(fold[1].counted) for fold in folds),
        "none": f"{np.mean(pooled('precedent') == 'none'):.3f}",
        "weak": f"{np.mean(pooled('precedent') == 'weak'):.3f}",
        "ten SD out, none": f"{np.mean(far == 'none'):.2f}",
        "one field, good": f"{np.mean(single == 'good'):.2f}",
        "score": f"{score.value:.3f}" if score else "–",
    }
    if not horizon:
        sets = pooled("sets")
        held = [sets[target.values == label, label].mean() for label in range(sets.shape[1])]
        figures["worst set"] = f"{min(held):.3f}"
    risks = 1 - pooled("survival")[:, 0] if horizon else ranking[:, -1]
    plain = [plain_risks(fold[0], fold[2], horizon) for fold in folds]
    places = np.concatenate([(one.argsort().argsort() + 0.5) / len(one) for one in plain])
    own = (risks.argsort().argsort() + 0.5) / len(risks)
    for by, ranks in (("", own), (" by regression", places)):
        for name, tenth in (("highest", ranks > 0.9), ("lowest", ranks < 0.1)):
            seen = happened(target.take(tenth), horizon)
            figures[f"{name} tenth{by}"] = f"{risks[tenth].mean():.3f} for {seen:.3f}"
    errors = (risks - (target.values == len(target.classes) - 1)) ** 2
    if horizon:
        errors = brier_errors(target, risks[:, None], np.array([horizon]))
    figures["brier"] = f"{errors.mean():.4f}"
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
        figures = measure(cases, recipe, HORIZONS.get(name))
        print(
            name, recipe.distance, *(f"{k}: {v}" for k, v in figures.items()), sep=" | ", flush=True
        )


if __name__ == "__main__":
    main()
