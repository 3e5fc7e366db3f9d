"""The summary as HTML, the same on the page, in a notebook and in the report."""

from dataclasses import dataclass
from functools import singledispatch
from importlib.resources import files
from typing import Any

import jinja2
import numpy as np
from markupsafe import Markup

from casekin.answer.answer import Answer
from casekin.answer.statements import ClassStatement, NumberStatement, Statement, TimeStatement
from casekin.answer.waterfall import Fall
from casekin.figures import palette
from casekin.figures.colouring import class_colour

TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("casekin.report", "."),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
)
STYLE = Markup((files("casekin.report") / "summary.css").read_text(encoding="utf-8"))
_DOT_COLUMNS = 40
_DOT_LEVELS = 8


@dataclass(frozen=True)
class People:
    """An icon array: of 100 patients, those who had the outcome and those who had a rival one."""

    title: str
    filled: int
    other: int
    colour: str

    def __str__(self) -> str:
        return str(self.filled)


@dataclass(frozen=True)
class DotPlot:
    """Places are in hundredths of the axis."""

    dots: list[tuple[float, float]]
    expected: tuple[float, float] | None
    """Where the range for one patient starts, and its width."""
    mean: float
    cohort: float
    ends: tuple[str, str]


def summary_html(answer: Answer, *, alone: bool = False) -> Markup:
    """``alone`` is for the patient's own eyes: no method, and nobody else's value."""
    picture: dict[str, Any] = {"people": None, "plot": None}
    if answer.statement is not None and answer.statement.figure is not None:
        picture |= _picture(answer.statement, alone)
    return _macros().summary(answer.telling, picture, alone)


def waterfall_html(answer: Answer) -> Markup:
    falls, statement = answer.telling.waterfall, answer.statement
    if statement is None or not falls:
        return Markup()
    levels = [level for fall in falls for level in (fall.start, fall.end)]
    low, high = min(0.0, *levels), max(*levels, 0.0)
    if not statement.is_share:
        low, high = min(levels) - statement.scale / 10, max(levels)

    def bar(place: int, fall: Fall) -> tuple[Fall, float, float]:
        start = low if place in (0, len(falls) - 1) else fall.start
        left, right = (100 * (end - low) / ((high - low) or 1) for end in sorted((start, fall.end)))
        return fall, round(left, 1), round(right - left, 1)

    return _macros().waterfall([bar(*each) for each in enumerate(falls)])


def colour_of(statement: Statement) -> str:
    """Of the icon array of a share that has a figure."""
    return _picture(statement, True)["people"][0].colour


def _macros() -> Any:
    return TEMPLATES.get_template("summary.html").module


def _arrays(statement: Statement, colour: str) -> dict[str, Any]:
    outlook = statement.outlook
    arrays = []
    for title, read in (("Like this one", outlook.figure), ("Whole cohort", outlook.overall)):
        if figure := read(statement.label):
            rival = None if statement.rival is None else read(statement.rival)
            others = round(100 * rival.value) if rival else 0
            arrays.append(People(title, round(100 * figure.value), others, colour))
    return {"people": arrays}


@singledispatch
def _picture(statement: Statement, alone: bool) -> dict[str, Any]:
    raise NotImplementedError(type(statement))


@_picture.register
def _(statement: TimeStatement, alone: bool) -> dict[str, Any]:
    return _arrays(statement, palette.EVENT)


@_picture.register
def _(statement: ClassStatement, alone: bool) -> dict[str, Any]:
    return _arrays(statement, class_colour(statement.cases, statement.label))


@_picture.register
def _(statement: NumberStatement, alone: bool) -> dict[str, Any]:
    outlook = statement.outlook
    values = statement.cases.target.values[outlook.counted.rows][: 0 if alone else None]
    marks = [outlook.mean, outlook.cohort_mean, *(outlook.expected or outlook.interval)]
    low, high = min([*marks, *values]), max([*marks, *values])

    def place(value: float) -> float:
        return round(100 * (value - low) / ((high - low) or 1), 1)

    columns = np.rint(np.array(list(map(place, values))) * _DOT_COLUMNS / 100).astype(int)
    counts = np.bincount(columns, minlength=1)
    step = 90 / max(counts.max(), _DOT_LEVELS)
    dots = [
        (100 * column / _DOT_COLUMNS, round(level * step, 1))
        for column, count in enumerate(counts.tolist())
        for level in range(count)
    ]
    first, last = map(place, outlook.expected or outlook.interval)
    expected = (first, round(last - first, 1)) if outlook.expected else None
    ends = statement.text(low), statement.text(high)
    return {"plot": DotPlot(dots, expected, place(outlook.mean), place(outlook.cohort_mean), ends)}
