"""Each remedy that reading offers is pasted back into the command line."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest

from casekin.cli.main import main
from casekin.errors import CasekinError
from casekin.protocol.protocol import OPTIONS
from casekin.reading.pipeline import read_cases

SIZE = 120
FLAGS = {declared.flag: name for name, declared in OPTIONS.items()}
PATTERN = re.compile(r"\b(COL|UNIT|VALUE|ROW|NAME|LOW|A,B)\b")


def cycled(*cells):
    return np.random.default_rng(len(cells)).permutation(np.resize(np.array(cells, object), SIZE))


def untidy_columns():
    numbers = list(range(20, 60))
    return {
        "ward code": cycled(3, 11, 17, 25),
        "site, type": cycled(1, 2, 3, 4, 5),
        "ldh": cycled(*numbers, 9999),
        "sex": cycled("f", "F", "m", "M", "m"),
        "stage": cycled("I", "II", "III", "IV"),
        "grade": cycled("G1", "G2", "G3", "GX"),
        "smoker": cycled("yes", "no", "n/a"),
        "dose": cycled(*(f"{n} mg" for n in numbers)),
        "count": cycled("1,020", "2,500", "1,250", "3,125"),
        "zip area": cycled("007", "012", "113"),
        "seen": cycled("03/04/2021", "05/06/2020", "01/02/2019"),
        "born": cycled("1950-01-02", "1960-03-04", "1971-11-30"),
        "pressure": cycled("120/80", "130/85", "145/90", "110/70"),
        "length of stay": cycled(*range(1, 14)),
        "visit date": cycled(*range(44000, 44030)),
        "albumin:creatinine": cycled(*(n / 7 for n in numbers)),
    }


def cohorts():
    base = pd.DataFrame({"age": cycled(*range(30, 83)), "crp": cycled(*np.arange(97) / 4)})
    classes = base.assign(outcome=cycled(*["ill"] * 3, *["well"] * 4))
    status = cycled("alive", "relapse", "died", "alive", "relapse", "alive")
    months = cycled(*range(1, 72))
    timed = {"time": "months", "event": "status=relapse"}
    yield classes.assign(**untidy_columns()), {"outcome": "outcome"}
    yield classes.assign(seen=untidy_columns()["seen"]), {"outcome": "seen", "dates": "day-first"}
    yield classes.iloc[np.arange(SIZE) // 3], {"outcome": "outcome"}
    yield base.assign(months=months, status=status), timed
    yield (
        base.assign(
            months=np.where(status == "relapse", months, None),
            status=np.where(status == "relapse", status, "alive"),
            **{"months followed": np.where(status == "relapse", None, months)},
        ),
        timed,
    )


def said(path, options):
    """What reading has to say, each with its remedy as it is printed."""
    try:
        return list(read_cases(path, **options).warnings)
    except CasekinError as error:
        return [str(error)]


@pytest.mark.parametrize(("frame", "options"), list(cohorts()))
def test_a_remedy_has_a_value_and_settles_what_it_was_offered_for(frame, options, tmp_path, capsys):
    frame.to_csv(path := tmp_path / "cases.csv", index=False)
    given = [f"--{name}={value}" for name, value in options.items()]
    pasted = 0
    for message in said(path, options):
        offered = re.search(r"\(See (--.*)\.\)$", message)
        for remedy in offered[1].split(", or ") if offered else ():
            flag, *value = shlex.split(remedy)
            name = FLAGS[flag[2:]]
            assert value or OPTIONS[name].form.flag == "switch", message
            if value and PATTERN.search(value[0]):
                continue  # only the user knows the value
            for choice in value[0].split("|") if value else [True]:
                with pytest.raises(SystemExit) as stopped:
                    main(["inspect", str(path), *given, flag, *[choice] * len(value)])
                assert not stopped.value.code, (remedy, capsys.readouterr().err)
                assert message not in said(path, options | {name: choice}), remedy
                pasted += 1
    assert pasted
