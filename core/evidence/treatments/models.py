"""Who was given which option, and what each case could expect under each: both cross-fitted.

Patients fall into four folds, and there is a regression without each pair of folds. So a case is
always scored by regressions that saw neither it nor, if that is a stored one, the patient.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np

from casekin.arrays import Bools, Codes, Floats, Ints, wholly_blank
from casekin.cases.casebase import CaseBase
from casekin.cases.named_outcomes import cases_by_outcome
from casekin.cases.outcomes import Target
from casekin.cases.treatment import options_of
from casekin.evidence.estimate.model.fitting import sample_rows
from casekin.evidence.estimate.model.regression import Regression, fit_regression
from casekin.evidence.estimate.model.variables import Variables, fit_variables
from casekin.evidence.treatments.gaps import Gap, find_gaps
from casekin.evidence.treatments.joint_gaps import find_joint_gaps
from casekin.evidence.treatments.setting import Setting
from casekin.preparation.training import patient_folds
from casekin.progress import Progress, part, silent
from casekin.retrieval.matcher import Matcher
from casekin.storable import storable
from casekin.threads import map_threads, one_blas_thread

FOLDS = 4
NOBODY = -1
"""The fold of a new patient."""

_PAIRS = tuple(combinations(range(FOLDS), 2))
_HALVES = _PAIRS[0], _PAIRS[-1]  # between them they saw everybody, and answer for a new patient
_SEED = 0
_MOST_ROWS = 6000
_CELLS = 10_000_000
_FEWEST = 5  # cases, for a regression


@storable("treatment-cross-fit")
@dataclass(frozen=True, eq=False)
class CrossFit:
    regressions: tuple[Regression, ...]

    @property
    def variables(self) -> Variables:
        return self.regressions[0].variables

    def figures(self, codes: Codes, folds: Ints, times: Floats, unseen: int = NOBODY) -> Floats:
        """Cases by labels by times, from the regressions without their fold and ``unseen``."""
        values, parts = self.variables.read(codes, base=False), []
        for regression, rows in self._answering(folds, unseen):
            scores = regression.scores(values.take(rows))
            parts.append((rows, regression.link.coarse(times).figures(scores, times)))
        totals, counts = np.zeros((len(codes), *parts[0][1].shape[1:])), np.zeros(len(codes))
        for rows, figures in parts:
            totals[rows] += figures
            counts[rows] += 1
        return totals / counts[:, None, None]

    def _answering(self, folds: Ints, unseen: int) -> Iterator[tuple[Regression, Ints]]:
        for pair, regression in zip(_PAIRS, self.regressions, strict=True):
            halves = (folds == NOBODY) & (pair in _HALVES)
            rows = np.flatnonzero((folds == pair[0]) | (folds == pair[1]) | halves)
            if len(rows) and unseen in (NOBODY, *pair):
                yield regression, rows


@storable("treatment-models")
@dataclass(frozen=True, eq=False)
class Models:
    options: tuple[str, ...]
    """The treatments that enough patients had. Everything here numbers them in this order."""
    source: str
    """A digest of all that they were fitted on."""
    folds: Ints
    """Of each case that there was."""
    choice: CrossFit | None
    """None with too few cases, as may be any of ``outcomes``."""
    outcomes: tuple[CrossFit | None, ...]
    """They read the treatment as one more feature, the last."""
    gaps: tuple[Gap, ...]
    setting: Setting = field(default_factory=Setting)
    """Its columns follow the features, wherever codes are read here."""

    def folds_of(self, patients: Ints) -> Ints:
        """Nothing has seen a patient who was added since, so any fold will do for them."""
        by_patient = np.arange(patients.max() + 1) % FOLDS
        by_patient[patients[: len(self.folds)]] = self.folds
        return by_patient[patients]


def given_of(cases: CaseBase, options: tuple[str, ...]) -> Ints:
    """Each case's place among ``options``, or -1."""
    every = options_of(cases)
    places = [options.index(one) if one in options else -1 for one in every.column.categories]
    return np.array([*places, -1])[every.given]


def drawn_rows(matcher: Matcher, given: Ints) -> Ints:
    """The cases with values and a treatment, in a seeded order that owes nothing to the file's."""
    rows = np.random.default_rng(_SEED).permutation(np.argsort(matcher.cases.id_ranks))
    return rows[((given >= 0) & ~wholly_blank(matcher.codes))[rows]]


def one_each(cases: CaseBase, rows: Ints) -> Ints:
    """The first of ``rows`` for each patient, as their visits are no independent evidence."""
    return rows[np.sort(np.unique(cases.patients[rows], return_index=True)[1])]


def fit_models(matcher: Matcher, source: str = "", progress: Progress = silent) -> Models:
    cases, encoding = matcher.cases, matcher.encoding
    options = options_of(cases).common
    given, folds = given_of(cases, options), patient_folds(cases.patients, FOLDS, _SEED)
    rows, numeric = drawn_rows(matcher, given), ~encoding.categorical | encoding.ordered
    setting = Setting.of(cases)
    codes, numeric = setting.beside(matcher.codes, cases), np.append(numeric, setting.numeric)
    plain = np.append(encoding.plain, np.ones(len(setting.columns), bool))
    sampling, nobody = cases.timeline.weights, np.zeros(len(cases), bool)
    had = np.where(nobody if sampling is None else sampling == 0, np.nan, given)
    choice = Target("class", had, nobody, options, weights=sampling)
    targets = [choice, *map(options_of(cases).target_of, cases_by_outcome(cases).values())]
    fitted: list[CrossFit | None] = [None] * len(targets)
    with one_blas_thread():
        for done, target in enumerate(targets if len(options) > 1 else ()):
            fitted[done] = _cross_fit(
                codes,
                cases.patients,
                None if target is choice else given,
                numeric,
                target,
                rows[target.known[rows]],
                folds,
                part(progress, done / len(targets), (done + 1) / len(targets)),
            )
        gaps: tuple[Gap, ...] = ()
        if fitted[0]:
            some = one_each(cases, rows)[: _CELLS // len(numeric)]
            seen = codes[some], given[some], numeric, plain
            gaps = find_gaps(*seen)
            gaps += find_joint_gaps(*seen, fitted[0].variables, gaps)
    stored = folds.astype(np.uint8)
    return Models(options, source, stored, fitted[0], tuple(fitted[1:]), gaps, setting)


def _cross_fit(
    features: Codes,
    patients: Ints,
    given: Ints | None,
    numeric: Bools,
    target: Target,
    rows: Ints,
    folds: Ints,
    progress: Progress,
) -> CrossFit | None:
    def codes(rows: Ints) -> Codes:
        own = features[rows]
        return own if given is None else np.column_stack([own, given[rows]])

    kept = [rows[~np.isin(folds[rows], pair)] for pair in _PAIRS]
    if min(map(len, kept)) < _FEWEST:
        return None
    numeric = numeric if given is None else np.append(numeric, False)
    most = max(min(_MOST_ROWS, _CELLS // len(numeric)), 250)
    variables = fit_variables(codes(rows[:most]), numeric, np.ones(len(numeric), bool))

    def fit(own: Ints) -> Regression:
        places, weights = sample_rows(target.take(own), patients[own], most)
        own = own[places]
        return fit_regression(variables, variables.read(codes(own)), target.take(own), weights)

    return CrossFit(tuple(map_threads(fit, kept, progress)))
