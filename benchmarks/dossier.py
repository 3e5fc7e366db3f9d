"""The level at a unit that was held out, and how often a validation's intervals hold the truth."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit

import casekin
from benchmarks.records import DIED, ICU
from casekin.evaluation.benefit import at_threshold
from casekin.evaluation.forecasts import Forecast, HeldOut
from casekin.evaluation.scoring import score

CARDIAC_SURGERY = 2
_SAMPLES = ("class", 1000, 0.2), ("class", 150, 0.02), ("time", 400, 0.2), ("time", 60, 0.02)
_TRUTH_SIZE = 100_000


def held_out_unit(data: Path) -> None:
    """A recalibration is measured on every other patient of the unit, and tested on the rest."""
    stays, records = pd.read_csv(data / "icu_stays.csv"), data / "icu_records.csv.gz"
    unit = stays[stays["ICUType"] == CARDIAC_SURGERY]
    options: dict[str, Any] = ICU | {"ignore": f"{ICU['ignore']},ICUType", "missing": "-1"}
    cases = casekin.read_cases(stays.drop(unit.index), records=records, **options)
    scores = casekin.evaluate(cases, test=unit, test_records=records, baselines=False)
    print(scores.verdict)
    print(f"Calibration slope {scores.results[0]['calibration_slope']:.2f}")
    lowest, *_, highest = scores.to_dict()["calibration_curve"]
    for name, tenth in (("Lowest", lowest), ("Highest", highest)):
        print(f"{name} tenth: {tenth['expected']:.1%} expected, {tenth['observed']:.1%} observed")

    fitted, others = casekin.fit(cases), unit[1::2]
    for name, one in ("Without", fitted), ("With", fitted.recalibrated(unit[::2], records=records)):
        answers = one.answer_many(others.drop(columns=DIED), records=records)
        said = [a.estimate["probabilities"]["1"] if a.estimate else np.nan for a in answers]
        died = others[DIED][~np.isnan(said)]
        print(
            f"{name} the recalibration: {np.nanmean(said):.1%} expected, {died.mean():.1%} "
            f"observed in {len(died)} other patients"
        )


def drawn(kind: str, count: int, risk: float, rng: np.random.Generator) -> tuple[HeldOut, Forecast]:
    """The estimates are the true risks. For a time, about a third are lost before the horizon."""
    risks, rows = expit(logit(risk) + 1.5 * rng.normal(size=count)), np.arange(count)
    repeats = np.zeros(count, np.int64)
    if kind == "class":
        had = 1.0 * (rng.random(count) < risks)
        truth = HeldOut("class", ("a", "b"), None, had, had < 0, repeats, rows, rows)
        return truth, Forecast(np.column_stack([1 - risks, risks]))
    death, lost = rng.exponential(-1 / np.log1p(-risks)), rng.uniform(0, 2.5, count)
    truth = HeldOut("time", (), 1.0, np.minimum(death, lost), death <= lost, repeats, rows, rows)
    return truth, Forecast(risks, 1 - risks)


def _figures(truth: HeldOut, forecast: Forecast, threshold: float) -> dict[str, tuple[float, ...]]:
    """Each with its value and its interval."""
    label, scores = int(truth.kind == "class"), score(truth, forecast, slope=True)
    level = truth.level(forecast, label)
    kept = ("auc", "c_index", "calibration_slope")
    found = {name: (s.value, s.low, s.high) for name, s in scores.items() if name in kept}
    found |= {"observed/expected": level.ratio} if level and level.ratio else {}
    return dict(found | at_threshold(truth, forecast, label, threshold).shares)


def coverage(runs: int) -> None:
    print("How often the 95% interval held the figure of a very large sample")
    for kind, count, risk in _SAMPLES:
        rng = np.random.default_rng(0)
        true = _figures(*drawn(kind, _TRUTH_SIZE, risk, rng), risk)
        held: dict[str, list[bool]] = {name: [] for name in true}
        events = []
        for _ in range(runs):
            truth, forecast = drawn(kind, count, risk, rng)
            events.append(truth.event_count(int(kind == "class")) or 0)
            for name, (_, low, high) in _figures(truth, forecast, risk).items():
                held[name].append(low <= true[name][0] <= high)
        cells = (f"{name} {np.mean(each):.0%}" for name, each in held.items())
        print(f"{kind}, {count} patients, {np.mean(events):.0f} events:", ", ".join(cells))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with icu_stays.csv and its records")
    parser.add_argument("--runs", type=int, default=400)
    arguments = parser.parse_args()
    coverage(arguments.runs)
    held_out_unit(arguments.data)


if __name__ == "__main__":
    main()
