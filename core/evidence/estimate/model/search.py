"""Which terms a regression is given, judged by what it has not yet explained."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.special import logsumexp

from casekin.arrays import Floats, Ints
from casekin.evidence.estimate.model import shrinkage
from casekin.evidence.estimate.model.shrinkage import Family, one_among
from casekin.evidence.estimate.model.terms import CURVES, ONE, Factor, Shape, Term, fit_terms
from casekin.evidence.estimate.model.variables import Values, Variables

Group = tuple[Family, list[Term]]
"""Terms that share a prior variance."""

_LEADING = 7
_MOST_CURVED = 18
_MOST_PAIRED = 60
_FINE_CUTS = np.linspace(0.04, 0.96, 24)
_COARSE_CUTS = np.array([0.15, 0.3, 0.5, 0.7, 0.85])
_SHORTLIST = 60
_MOST_FOUND = 8
_LEAST_LOG_ODDS = -1.0
# A false threshold displaces a true line, and makes the estimate jump. It needs more evidence.
_THRESHOLD_RARITY = 10.0
_PRODUCT_RARITY = 0.5


@dataclass(frozen=True, eq=False)
class Residuals:
    """One column of a regression so far."""

    gradient: Floats
    information: Floats
    """Both by case."""
    design: Floats
    """Terms by cases."""
    covariance: Floats


def smooth_terms(
    variables: Variables, values: Values, strengths: Floats, residuals: list[Residuals]
) -> tuple[list[Group], Ints]:
    """Curves and products for the variables that matter most, and all variables in that order.

    ``strengths`` is each variable's squared z statistic as a straight line.
    """
    bendable = np.flatnonzero(variables.can_bend)
    bends = fit_terms([(Factor(v, Shape.BEND), ONE) for v in bendable.tolist()], variables, values)
    bent = bends.read(variables, values)
    strengths = strengths.copy()
    strengths[bendable] += sum(_plain_scores(bent, one) for one in residuals) / 2
    order = np.argsort(-strengths, kind="stable")
    order = order[~variables.marks_blank[order]]
    leading = order[:_LEADING]

    groups: list[Group] = []
    for variable in order[variables.can_bend[order]][:_MOST_CURVED].tolist():
        family = shrinkage.LEADING_CURVES if variable in leading else shrinkage.OTHER_CURVES
        if variables.numbers > 3 * _MOST_CURVED:
            family = one_among(variables.numbers / 2)
        else:
            groups.append((shrinkage.SKEWS, [(Factor(variable, Shape.SKEW), ONE)]))
        groups.append((family, [(Factor(variable, shape), ONE) for shape in CURVES]))
    groups += [
        (shrinkage.PRODUCTS, [(Factor(a, Shape.LINE), Factor(b, Shape.LINE))])
        for a, b in combinations(sorted(leading.tolist()), 2)
        if variables.features[a] != variables.features[b]
    ]
    return groups, order


def single_lines(values: Values, residuals: Residuals) -> list[Group]:
    """Among very many variables, those that say more than the principal components carry."""
    lines = values.lines.T
    best = np.argsort(-_plain_scores(lines, residuals), kind="stable")[:_SHORTLIST]
    family = one_among(len(lines) / 5)
    terms = [(Factor(variable, Shape.LINE), ONE) for variable in best.tolist()]
    return _best([(family, [term]) for term in terms], lines[best], residuals)


def sharp_terms(
    variables: Variables, values: Values, order: Ints, residuals: Residuals, given: list[Term]
) -> list[Group]:
    """Thresholds, and products of lines and thresholds, that the residuals clearly call for."""
    cut = order[variables.can_bend[order]][:_LEADING].tolist()
    sample = values.lines[:2000]
    steps = [
        Factor(variable, Shape.ABOVE, at)
        for variable in cut
        for at in np.unique(np.quantile(sample[:, variable], _FINE_CUTS, method="lower")).tolist()
    ]
    candidates: list[Group] = [
        (one_among(len(steps) * _THRESHOLD_RARITY), [(step, ONE)]) for step in steps
    ]

    lines = [Factor(variable, Shape.LINE) for variable in sorted(order[:_MOST_PAIRED].tolist())]
    cuts = {(v, float(at)) for v in cut for at in np.quantile(sample[:, v], _COARSE_CUTS)}
    cuts |= {(a.variable, a.cut) for a, b in given if a.shape == Shape.ABOVE and b == ONE}
    sides = [Factor(v, side, at) for v, at in sorted(cuts) for side in (Shape.ABOVE, Shape.BELOW)]
    factors = lines + sides
    read = fit_terms([(f, ONE) for f in factors], variables, values).read(variables, values)
    features = variables.features[[factor.variable for factor in factors]]
    first, second = np.nonzero(np.triu(features[:, None] != features))
    scores = _pair_scores(read, residuals)[first, second]
    straight = second < len(lines)
    for kind, rarity in ((straight, _PRODUCT_RARITY), (~straight, _THRESHOLD_RARITY)):
        best = np.flatnonzero(kind)[np.argsort(-scores[kind], kind="stable")[:_SHORTLIST]]
        family = one_among(max(kind.sum(), len(order)) * rarity)
        candidates += [(family, [(factors[first[at]], factors[second[at]])]) for at in best]

    taken = set(given)
    candidates = [group for group in candidates if group[1][0] not in taken]
    terms = fit_terms([group[1][0] for group in candidates], variables, values)
    return _best(candidates, terms.read(variables, values), residuals)


def _plain_scores(terms: Floats, residuals: Residuals) -> Floats:
    """Each term's squared score statistic, with no regard to the terms already fitted."""
    weights = residuals.information
    spread = np.einsum("tc,tc,c->t", terms, terms, weights) - (terms @ weights) ** 2 / weights.sum()
    return (terms @ residuals.gradient) ** 2 / (np.maximum(spread, 0) + 1)


def _pair_scores(factors: Floats, residuals: Residuals) -> Floats:
    """The same, roughly, for the product of every two factors."""
    factors = factors.astype(np.float32)
    pulls = (factors * residuals.gradient.astype(np.float32)) @ factors.T
    weights = residuals.information
    means, squares = (moment @ weights / weights.sum() for moment in (factors, factors**2))
    spread = np.outer(squares, squares) - np.outer(means, means) ** 2
    return pulls**2 / (np.maximum(spread, 0) * weights.sum() + 1)


def _best(candidates: list[Group], terms: Floats, residuals: Residuals) -> list[Group]:
    """One at a time, each given all that is fitted or picked before it."""
    if not candidates:
        return []
    weighted = terms * residuals.information
    shared = weighted @ residuals.design.T
    explained = shared @ residuals.covariance
    precisions = np.einsum("tc,tc->t", weighted, terms) - (explained * shared).sum(axis=1)
    pulls = terms @ residuals.gradient
    chances = np.array([family.chances for family, _ in candidates])
    picked: list[int] = []
    removed: list[Floats] = []
    for _ in range(_MOST_FOUND):
        logs = shrinkage.evidence(np.maximum(precisions, 0), pulls)
        odds = logsumexp(logs[:, 1:], b=chances[:, 1:], axis=1)
        odds[picked] = -np.inf
        if odds[best := int(odds.argmax())] < _LEAST_LOG_ODDS:
            break
        overlap = weighted @ terms[best] - explained @ shared[best]
        overlap -= sum(earlier * earlier[best] for earlier in removed)
        scale = np.sqrt(max(precisions[best], 0) + 1)
        removed.append(overlap / scale)
        pulls = pulls - removed[-1] * pulls[best] / scale
        precisions = precisions - removed[-1] ** 2
        picked.append(best)
    return [candidates[at] for at in picked]
