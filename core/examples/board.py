"""An invented cancer registry in which the worse tumours got more treatment."""

from dataclasses import replace

import numpy as np
import pandas as pd

from casekin.cases.casebase import CaseBase
from casekin.reading.pipeline import read_cases

TITLE = "Tumour board (synthetic)"
_COUNT = 1500
_OPTIONS = np.array(["surgery alone", "chemotherapy", "chemoradiotherapy"])


def tumour_board() -> CaseBase:
    """Both added treatments lower the risk, though more of those who had them relapse.

    Nobody over 78 has chemoradiotherapy.
    """
    random = np.random.default_rng(23)
    spread, age = random.normal(size=_COUNT), random.normal(66, 10, _COUNT).clip(30, 92).round()
    stage = np.digitize(spread + random.normal(0, 0.5, _COUNT), [-0.8, 0.4])
    nodes = random.poisson(np.exp(0.5 + 0.8 * spread))
    cea = np.exp(1.3 + 0.5 * spread + random.normal(0, 0.6, _COUNT))
    margin = random.random(_COUNT) < 0.08 + 0.07 * stage
    fitness = np.digitize((age - 66) / 14 + random.normal(size=_COUNT), [0.2, 1.5])
    risk = 0.45 * (stage - 1) + 0.5 * np.log1p(nodes) + 0.3 * np.log(cea) + 0.6 * margin - 1

    wish = np.column_stack([np.zeros(_COUNT), 1.1 * risk, 1.5 * risk - 0.4])
    wish[:, 1:] -= 0.4 * fitness[:, None] - 0.2
    wish[age > 78, 2] = -np.inf
    given = (wish + random.gumbel(size=wish.shape)).argmax(axis=1)

    relapse = random.weibull(1.1, _COUNT) * 90 * np.exp(np.array([0, 0.45, 0.55])[given] - risk)
    otherwise = random.exponential(400 * np.exp((66 - age) / 14 - 0.3 * fitness))
    death = np.minimum(relapse + random.exponential(20, _COUNT), otherwise)
    seen = random.uniform(36, 130, _COUNT)
    firsts = np.array([relapse, death, seen])
    harmed = random.random(_COUNT) < np.array([0.05, 0.15, 0.27])[given] * (1 + 0.4 * fitness)
    frame = pd.DataFrame(
        {
            "case_id": [f"SYN{row + 1:04}" for row in range(_COUNT)],
            "treatment": _OPTIONS[given],
            "months to recurrence": firsts.min(axis=0).round(1),
            "first event": np.array(["recurrence", "died", "none"])[firsts.argmin(axis=0)],
            "months followed": np.minimum(death, seen).round(1),
            "status": np.where(death <= seen, "died", "alive"),
            "severe side effects": np.where(harmed, "yes", "no"),
            "age": age,
            "sex": random.choice(["female", "male"], _COUNT),
            "stage": np.array(["I", "II", "III"])[stage],
            "positive nodes": nodes,
            "CEA": np.where(random.random(_COUNT) < 0.06, np.nan, cea.round(1)),
            "margin": np.where(margin, "involved", "clear"),
            "fitness": np.array(["active", "restricted", "frail"])[fitness],
            "weight change": (random.normal(0, 2.5, _COUNT) - 1.5 * given - 2 * harmed).round(1),
        }
    )
    cases = read_cases(
        frame,
        id="case_id",
        time="months to recurrence",
        event="first event=recurrence",
        event_name="recurrence",
        competing="died",
        time_unit="months",
        also=["death=months followed,status=died", "severe side effects"],
        treatment="treatment",
        after_treatment="weight change",
        ordered={"stage": "I<II<III", "fitness": "active<restricted<frail"},
        unit={"age": "years", "CEA": "ng/mL", "weight change": "kg"},
        known="age,sex,stage,positive nodes,CEA,margin,fitness",
    )
    return replace(cases, name=TITLE)
