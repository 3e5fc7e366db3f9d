"""The values of the columns that come from records, for any rows: the one path for all of them."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from casekin.arrays import Array, Bools, Floats
from casekin.cases.cells import Cells, read_cells, without_missing
from casekin.cases.derived.base import no_or_yes
from casekin.cases.derived.course import AtIndex, Course, FromIndex, FromRecords, Measure
from casekin.cases.schema import Column
from casekin.cases.timing import Timing
from casekin.cases.units import time_unit_of
from casekin.sources.records.clock import (
    DAY,
    as_dates,
    date_seconds,
    in_seconds,
    read_times,
    seconds_in,
)
from casekin.sources.records.impossible import impossible_records, left_out
from casekin.sources.records.measures import Reading, slack_of
from casekin.sources.records.store import UNDATED, Records, Term, together
from casekin.tables.records import BORN, DIED
from casekin.tables.text import as_text, fold, fold_name

CENSORED, DEATH, EVENT = "censored", "death", "event"
RECENT = 2 * seconds_in("years")
"""With no look-back given, how far extremes, means, trends and counts go back."""
_DEATH_DATE = re.compile(r"death ?(date|time|date ?time)|(date|time) of death|dod|died( on| at)?")
_DIGITS, _TREND_DIGITS = 6, 3


def from_records(columns: Iterable[Column]) -> list[Column]:
    return [column for column in columns if isinstance(column.derivation, FromRecords)]


def measures_of(columns: Iterable[Column]) -> list[Measure]:
    courses = (column.derivation for column in columns)
    return list(dict.fromkeys(one.measure for one in courses if isinstance(one, Course)))


def is_visited(measure: Measure) -> bool:
    """Whether it is a column of a table of visits."""
    return measure.codes == (Term.of_column(measure.name).codes,)


def is_event(term: Term, events: Iterable[str]) -> bool:
    """By its name or a code, with or without the view or the system; ``I21*`` is any so begun."""
    codes = [text for code in term.code_list for text in (code, code.partition("|")[2])]
    names = [fold(text) for text in (term.name, f"{term.view}:{term.name}", *codes)]
    names += [name.partition(" ")[2] for name in names[:1] if term.bare and not term.codes]
    return not term.is_column and any(
        name.startswith(wanted[:-1]) if wanted.endswith("*") else name == wanted
        for wanted in map(fold, events)
        for name in names
    )


@dataclass(frozen=True, eq=False)
class Moments:
    """Rows of cases or of patients, each at its index time with its patient's records."""

    timing: Timing
    columns: Mapping[str, Column]
    frame: pd.DataFrame
    records: Records

    @classmethod
    def of(
        cls,
        timing: Timing,
        columns: Mapping[str, Column],
        frame: pd.DataFrame,
        keys: Array,
        records: Records,
        now: bool = False,
        visited: Sequence[Measure] = (),
    ) -> "Moments":
        """With ``now``, a row that has no index time is taken as at its last record.

        ``visited`` is for columns of visits whose courses are not among ``columns`` yet.
        """
        moments = cls(timing, columns, frame, records.for_rows(keys))
        index = _STARTS[timing.start](moments)
        stated = np.full(len(frame), timing.has_index) & ~(now & np.isnan(index))
        if not stated.all():
            index = np.where(stated, index, moments._extreme(np.fmax, dated=False))
        if names := [m.name for m in (*visited, *moments.measures) if is_visited(m)]:
            records = together(
                [records, _visits(frame[names], keys, np.where(stated, index, np.nan))]
            )
        return replace(moments, records=replace(records.for_rows(keys), index=index, stated=stated))

    def values(self, wanted: Sequence[Column]) -> dict[str, Any]:
        """By name, as floats, dates or categoricals."""
        found = self._courses([one for one in wanted if isinstance(one.derivation, Course)])
        for column in wanted:
            if isinstance(column.derivation, AtIndex):
                found[column.name] = _FACTS[column.derivation.fact](self, column)
            elif isinstance(column.derivation, FromIndex):
                left = self.time_left(column.derivation)
                found[column.name] = np.where(left < 0, np.nan, left)
            if column.kind == "number":
                found[column.name] = without_missing(column, found[column.name])
        return found

    def seconds(self, name: str) -> Floats:
        """A column of times on the records' clock; all blank if there is no such column."""
        if name not in self.frame:
            return np.full(len(self.frame), np.nan)
        column, cells, timing = self.columns[name], self.frame[name], self.timing
        if column.kind == "date":
            return date_seconds(cells.to_numpy())
        unit = timing.unit and (time_unit_of(column.implied_unit) or timing.unit)
        if column.kind == "number":
            return in_seconds(cells.to_numpy(float), unit)
        places, texts = pd.factorize(cells)
        distinct = pa.array(list(texts), pa.string())
        times = read_times(distinct, "the cases", name, timing.date_order, unit)
        values = in_seconds(times.values, unit) if times.kind == "bare" else times.values
        return np.append(values, np.nan)[places]

    def time_left(self, follow_up: FromIndex) -> Floats:
        """Negative where the follow-up ended before the index time."""
        index = self.records.index
        origins: dict[str, Callable[[], Any]] = {
            "zero": lambda: 0.0,
            "start": lambda: self.seconds(follow_up.start),
            "first visit": lambda: (
                pd.Series(index).groupby(self._patients).transform("min").to_numpy()
            ),
            "index": lambda: index - self.timing.offset,
        }
        passed = (index - origins[follow_up.origin]()) / follow_up.seconds
        return np.round(self.frame[follow_up.time].to_numpy(float) - passed, 9)

    @cached_property
    def measures(self) -> list[Measure]:
        return measures_of(self.columns.values())

    @cached_property
    def reading(self) -> Reading:
        return Reading.of(self.records.terms, self.measures)

    @cached_property
    def wrong(self) -> dict[int, list[str]]:
        """By row, the records that cannot be right."""
        return left_out(self.records, self.measures)

    @cached_property
    def slack(self) -> Floats:
        return slack_of(self.records)

    @cached_property
    def first_event(self) -> Floats:
        records, events = self.records, self.timing.events
        marked = np.array([is_event(term, events) for term in records.terms], bool)
        places = np.flatnonzero(marked[records.term])
        first = np.full(len(records.keys), np.nan)
        np.fmin.at(first, records.starts.searchsorted(places, "right") - 1, records.time[places])
        return records.by_row(first)

    @cached_property
    def died(self) -> Floats:
        return self.seconds(DIED if self.timing.standard else "")

    @cached_property
    def _dead_by(self) -> Floats:
        """By a column that is named as the date of death. A bare date counts from its day's end."""
        dates = (c.name for c in self.columns.values() if c.kind == "date" and self.timing.dated)
        died = self.seconds(next((n for n in dates if _DEATH_DATE.fullmatch(fold_name(n))), ""))
        return died + DAY * (died % DAY == 0)

    @cached_property
    def observed_until(self) -> Floats:
        """As the cases give it or else, at least, to the last record or to death."""
        last = np.fmax(self._extreme(np.fmax), self.died)
        given = self.seconds(self.timing.observed_until)
        return np.where(np.isnan(given), last, given)

    def left_out(self) -> dict[str, Bools]:
        """By the reason, the rows that were not at risk at their index time."""
        index, moment = (
            np.where(self.records.stated, self.records.index, np.nan),
            self.timing.moment,
        )
        found = {
            f"had died before {moment}": (self.died < index) | (self._dead_by <= index),
            f"had not been born by {moment}": self.seconds(BORN * bool(self.timing.standard))
            > index,
        }
        if self.timing.events:
            found[f"had had the event by {moment}"] = self.first_event <= index
        for column in self.columns.values():
            if isinstance(column.derivation, FromIndex) and column.derivation.main:
                ended = self.time_left(column.derivation) < 0
                found[f"had had the outcome, or left the follow-up, before {moment}"] = ended
        return found

    def at_risk(self) -> "Moments":
        """With no index time for the rows that are left out, so that their records have no say."""
        gone = np.any(list(self.left_out().values()), axis=0)
        index = np.where(gone, np.nan, self.records.index)
        return replace(self, records=replace(self.records, index=index))

    @property
    def _patients(self) -> Array:
        return self.frame[self.timing.key].fillna("").to_numpy(object)

    def _extreme(self, pick: np.ufunc, dated: bool = True) -> Floats:
        """The time of each row's first or last record."""
        records, found = self.records, np.full(len(self.records.keys), np.nan)
        if len(records):
            time = np.where(records.time > UNDATED, records.time, np.nan) if dated else records.time
            held = records.counts > 0
            found[held] = pick.reduceat(time, records.starts[:-1][held])
        return records.by_row(found)

    def _given_or(self, index: Floats) -> Floats:
        given = self.seconds(self.timing.column)
        return np.where(np.isnan(given), index, given)

    @cached_property
    def _ending(self) -> tuple[Floats, Array]:
        """The time from the index to the first event, death or the end, and which it was."""
        timing, index = self.timing, self.records.index
        fatal = DEATH in map(fold, timing.events)
        event = np.fmin(self.first_event, self.died) if fatal else self.first_event
        end = np.minimum(self.observed_until, index + (timing.within or np.inf))
        times = np.array([event, self.died, end])
        first = np.nan_to_num(times, nan=np.inf).argmin(axis=0)
        left = times[first, np.arange(len(index))] - index
        known = (left >= 0) & ~np.isnan(end) & self.records.by_row(self.records.whole, False)
        statuses = np.array([EVENT, DEATH, CENSORED], object)[first]
        return np.where(known, left, np.nan), np.where(known, statuses, np.array(None))

    def _courses(self, columns: Sequence[Column]) -> dict[str, Any]:
        from casekin.sources.records.kernels import SUMMARIES, summarise

        records, timing = self.records, self.timing
        measures = measures_of([*self.columns.values(), *columns])
        if len(wrong := impossible_records(records, measures)):
            kept = np.ones(len(records), bool)
            kept[wrong] = False
            return replace(self, records=records.only(kept))._courses(columns)
        numbers = {measure: number for number, measure in enumerate(measures)}
        places, outputs = np.full((len(measures), len(SUMMARIES)), -1), 0

        def place(course: Course, summary: str) -> int:
            nonlocal outputs
            at = numbers[course.measure], SUMMARIES.index(summary)
            if places[at] < 0:
                places[at], outputs = outputs, outputs + 1
            return int(places[at])

        courses: list[Any] = [column.derivation for column in columns]
        own = [place(one, _read_as(one)) for one in courses]
        trends = [place(one, "trend") if is_visited(one.measure) else -1 for one in courses]
        reading, out = (
            Reading.of(records.terms, measures),
            np.full((outputs, len(self.frame)), np.nan),
        )
        ranks = np.unique([term.word for term in records.terms], return_inverse=True)[1]
        reach = timing.look_back or np.inf
        summarise(
            (records.owners, records.index, records.stated),
            (records.starts, records.term, records.time, records.value),
            (reading.measures, self.slack, reading.factors, reading.shifts, ranks),
            reach,
            timing.look_back or (RECENT if timing.unit else np.inf),
            places,
            out,
        )
        # Silence says "no" only in records that are whole, and for a row that has a moment.
        whole = records.by_row(records.whole, False) & ~(records.stated & np.isnan(records.index))
        found = {}
        for column, course, number, trend in zip(columns, courses, own, trends, strict=True):
            values = out[number]
            if trend >= 0:  # one visit alone shows no course
                values = np.where(np.isnan(out[trend]), np.nan, values)
            found[column.name] = self._finished(column, course, values, whole)
        return found

    def _finished(self, column: Column, course: Course, values: Floats, whole: Bools) -> Any:
        if course.summary == "ever":
            return no_or_yes(~np.isnan(values), whole | ~np.isnan(values))
        if course.summary == "count":
            return np.where(whole, values, np.nan)
        if course.summary == "since":
            unit = column.unit.partition(" ")[0]
            return _rounded(np.where(values < -UNDATED / 2, values, np.nan) / seconds_in(unit))
        if course.summary == "trend":
            return _rounded(_rounded(values), _TREND_DIGITS)
        if column.kind == "number":
            return values if course.summary == "latest" and not column.unit else _rounded(values)
        records, texts = self.records, np.full(len(values), None, object)
        places = values[~np.isnan(values)].astype(np.int64)
        read = zip(records.term[places].tolist(), records.value[places].tolist(), strict=True)
        usual, terms = dict(course.measure.answers), records.terms
        texts[~np.isnan(values)] = [
            usual.get(terms[t].answer, terms[t].word) or as_text(number) for t, number in read
        ]
        return categories(column, texts)


def categories(column: Column, texts: Array) -> pd.Categorical:
    return read_cells(column, Cells(pa.array(texts, pa.string()))).values


def _read_as(course: Course) -> str:
    """The kernel's summary that it needs."""
    words = course.summary == "ever" or (course.summary, course.measure.kind) == (
        "latest",
        "category",
    )
    return "last" if words else course.summary


def _rounded(values: Floats, digits: int = _DIGITS) -> Floats:
    """So that neither the order of the records nor their unit leaves a trace in the last digits."""
    with np.errstate(all="ignore"):
        scale = 10.0 ** np.clip(digits - np.ceil(np.log10(np.abs(values))), 0, 12)
    return np.round(values * scale) / scale + 0.0


def _visits(frame: pd.DataFrame, keys: Array, index: Floats) -> Records:
    """Each filled cell as a record at the time of its row."""
    owners, known = pd.factorize(keys)
    values = frame.to_numpy(float)
    rows, term = np.nonzero(~np.isnan(values) & ((owners >= 0) & ~np.isnan(index))[:, None])
    terms, whole = list(map(Term.of_column, frame)), np.zeros(len(known), bool)
    owner = owners[rows].astype(np.int32)
    return Records.of(known, whole, terms, owner, term, index[rows], values[rows, term])


def _age(moments: Moments, _: Column) -> Floats:
    days = (moments.records.index - moments.seconds(BORN)) // DAY
    return np.where(days >= 0, np.round(days / 365.25, 1), np.nan)


_STARTS: dict[str, Callable[[Moments], Floats]] = {
    "column": lambda m: m.seconds(m.timing.column) + m.timing.offset,
    "fixed": lambda m: m._given_or(np.full(len(m.frame), m.timing.offset)),
    "first record": lambda m: m._given_or(m._extreme(np.fmin) + m.timing.offset),
    "last record": lambda m: np.full(len(m.frame), np.nan),
}
_FACTS: dict[str, Callable[[Moments, Column], Any]] = {
    "age": _age,
    "index": lambda m, _: as_dates(m.records.index),
    "follow-up": lambda m, column: np.round(m._ending[0] / seconds_in(column.unit), 6),
    "status": lambda m, column: categories(column, m._ending[1]),
}
