"""The values of the columns that come from records, for any rows: the one path for all of them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from casekin.arrays import Array, Bools, Floats, Ints
from casekin.cases.cells import Cells, read_cells, without_missing
from casekin.cases.derived.base import no_or_yes
from casekin.cases.derived.course import AtIndex, Course, Fact, FromIndex, FromRecords, Measure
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
from casekin.sources.records.deaths import death_column, final_dates, recorded_deaths
from casekin.sources.records.impossible import impossible_records, left_out
from casekin.sources.records.measures import Reading
from casekin.sources.records.periods import period_ends
from casekin.sources.records.store import UNDATED, Records, Term, together
from casekin.sources.records.zones import HOUR, on_clocks, patient_clocks
from casekin.tables.records import BORN, OBSERVED_UNTIL, PERIODS
from casekin.tables.text import as_text, fold

CENSORED, DEATH, EVENT = "censored", "death", "event"
RECENT = 2 * seconds_in("years")
"""With no look-back given, how far extremes, means, trends and counts go back."""
_DIGITS, _TREND_DIGITS = 6, 3
_Finish = Callable[["Moments", Column, Course, Floats, Bools], Any]


def from_records(columns: Iterable[Column]) -> list[Column]:
    return [column for column in columns if isinstance(column.derivation, FromRecords)]


def fact_column(columns: Iterable[Column], fact: Fact) -> str:
    """The name of the column that holds this fact, or empty."""
    return next((column.name for column in columns if column.derivation == AtIndex(fact)), "")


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
    zones: Floats | None = None
    """By row, the seconds by which the clock of its index time is ahead of UTC, or NaN."""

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
        zones: Floats | None = None,
    ) -> "Moments":
        """With ``now``, a row that has no index time is taken as at its last record.

        ``visited`` is for columns of visits whose courses are not among ``columns`` yet. ``zones``
        are those of the index times as they were typed, if the frame does not have them.
        """
        zones = np.full(len(frame), np.nan) if zones is None else zones
        if (name := fact_column(columns.values(), "zone")) in frame:
            zones = np.where(np.isnan(zones), frame[name].to_numpy(float) * HOUR, zones)
        records = replace(records, same_day=timing.same_day).for_rows(keys)
        moments = cls(timing, columns, frame, records, zones)
        index = _STARTS[timing.start](moments)
        stated = np.full(len(frame), timing.has_index) & ~(now & np.isnan(index))
        if not np.isnan(records.zones).all():
            if timing.zone is not None:
                zones = np.where(np.isnan(zones), timing.zone, zones)
            clocks = patient_clocks(records, zones, ~stated | (timing.start == "first record"))
            records = on_clocks(records, clocks)
            moments = replace(moments, records=records, zones=zones)
            index = _STARTS[timing.start](moments) + np.nan_to_num(records.by_row(clocks) - zones)
        if not stated.all():
            index = np.where(stated, index, moments._extreme(np.fmax, records.time))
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
    def first_event(self) -> Floats:
        records, events = self.records, self.timing.events
        marked = np.array([is_event(term, events) for term in records.terms], bool)
        return records.first_of(marked[records.term])

    @cached_property
    def died(self) -> Floats:
        died = self.seconds(death_column(self.timing, self.columns))
        died = np.where(died > 0, died, died if self.timing.dated else np.nan)  # 0 or -1 is a code
        recorded = recorded_deaths(self.records)
        return np.fmin(died, np.where(recorded > UNDATED, recorded, np.nan))

    @property
    def had_died(self) -> Bools:
        """By the index time. A death that is dated only to its day counts from that day's end."""
        whole_days = self.died % DAY == 0 if self.timing.unit else False
        return self.died + DAY * whole_days <= self._stated_index

    def unnamed_deaths(self) -> str:
        """A column that holds dates of death by the look of it, where no other does."""
        if not (self.timing.dated and self.timing.has_index and np.isnan(self.died).all()):
            return ""
        last = self._extreme(np.fmax, self._dated_times)
        return final_dates(self.timing, self.columns, self.frame, self._stated_index, last)

    @cached_property
    def observed_until(self) -> Floats:
        """As the cases give it or else, at least, to the last record or to death."""
        last = np.fmax(self._extreme(np.fmax, self._dated_times), self.died)
        given = self.seconds(self.timing.observed_until)
        if self._periods is not None:
            # A period includes the whole of its last day.
            ends = period_ends(self._periods, self.records.index)
            ends[ends + DAY <= self.records.index] = np.nan
            within = (np.where(t < ends + DAY, t, np.nan) for t in (self.first_event, self.died))
            ends = np.maximum(np.fmax(ends, np.fmax(*within)), self.records.index)
            given = np.where(np.isnan(ends), given, ends)
        return np.where(np.isnan(given), last, given)

    @property
    def _periods(self) -> pd.Series | None:
        """OMOP's, unless the user has named another end of observation."""
        given = self.timing.observed_until == OBSERVED_UNTIL and PERIODS in self.frame
        return self.frame[PERIODS] if given and self.timing.standard else None

    @property
    def _stated_index(self) -> Floats:
        return np.where(self.records.stated, self.records.index, np.nan)

    def left_out(self) -> dict[str, Bools]:
        """By the reason, the rows that were not at risk at their index time."""
        index, moment = self._stated_index, self.timing.moment
        born = self.seconds(BORN * bool(self.timing.standard))
        found = {
            f"had died before {moment}": self.had_died,
            f"had not been born by {moment}": born > index,
        }
        if (periods := self._periods) is not None:
            # A past period gives a history to match on, but only a current one gives an outcome.
            ends = period_ends(periods, index)
            ended = (ends + DAY <= index) & bool(self.timing.events)
            outside = (np.isnan(ends) | ended) & ~np.isnan(index)
            found[f"had no period of observation at {moment}"] = (
                outside & periods.notna().to_numpy()
            )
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

    @property
    def _dated_times(self) -> Floats:
        return np.where(self.records.time > UNDATED, self.records.time, np.nan)

    def _extreme(self, pick: np.ufunc, times: Floats) -> Floats:
        """By row, the first or the last of its records' ``times``."""
        records, found = self.records, np.full(len(self.records.keys), np.nan)
        if len(records):
            if len(records.replaced):
                times = np.where(records.replaced == -np.inf, np.nan, times)
            held = records.counts > 0
            found[held] = pick.reduceat(times, records.starts[:-1][held])
        return records.by_row(found)

    def _after_first_record(self) -> Floats:
        """A record that was not yet filed by the index time that it would give is not the first."""
        index = self._dated_times + self.timing.offset
        late = self.records.filings > np.maximum(index, self.records.time)
        return self._extreme(np.fmin, np.where(late, np.nan, index))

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
        ended = times[first, np.arange(len(index))]
        left = np.where(ended == self.died, np.maximum(ended, index), ended) - index
        # Only records that are whole show that there was no event. A death shows elsewhere.
        whole = self.records.by_row(self.records.whole, False) | (fatal and len(timing.events) == 1)
        known = (left >= 0) & ~np.isnan(end) & whole & ~self.had_died
        statuses = np.array([EVENT, DEATH, CENSORED], object)[first]
        return np.where(known, left, np.nan), np.where(known, statuses, np.array(None))

    def limits(self, columns: Iterable[Column]) -> dict[str, dict[int, str]]:
        """By column and row, the latest values that are only limits, such as ``>200``."""
        terms, places = self.records.terms, self.reading.measures
        limited = {
            self.measures[p] for p, t in zip(places, terms, strict=True) if t.limit and p >= 0
        }
        asked = [
            replace(c, derivation=replace(course, summary="ever"))
            for c in columns
            if isinstance(course := c.derivation, Course) and course.measure in limited
            if course.summary == "latest" and c.kind == "number"
        ]
        found = self._courses(asked, Moments._limits) if asked else {}
        return {name: own for name, own in found.items() if own}

    def _limits(self, _: Column, course: Course, places: Floats, __: Bools) -> dict[int, str]:
        found = {}
        for row in np.flatnonzero(~np.isnan(places)).tolist():
            term = self.records.terms[self.records.term[int(places[row])]]
            if term.limit:
                unit = "" if term.unit == course.measure.unit else term.unit
                value = as_text(self.records.value[int(places[row])])
                found[row] = f"{term.limit}{value} {unit}".rstrip()
        return found

    def _courses(
        self, columns: Sequence[Column], finished: _Finish | None = None
    ) -> dict[str, Any]:
        from casekin.sources.records.kernels import SUMMARIES, summarise

        records, timing = self.records, self.timing
        measures = measures_of([*self.columns.values(), *columns])
        if len(
            wrong := np.union1d(impossible_records(records, measures), _denials(records, measures))
        ):
            kept = np.ones(len(records), bool)
            kept[wrong.astype(int)] = False
            return replace(self, records=records.only(kept))._courses(columns, finished)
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
        ranks = np.unique([t.word + t.limit for t in records.terms], return_inverse=True)[1]
        reach = timing.look_back or np.inf
        summarise(
            (records.owners, records.index, records.stated),
            (records.starts, records.term, records.value),
            records.times,
            (reading.measures, records.slack, reading.factors, reading.shifts, ranks),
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
            found[column.name] = (finished or Moments._finished)(
                self, column, course, values, whole
            )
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


def _denials(records: Records, measures: Sequence[Measure]) -> Ints:
    """The records that give a code the value 0, and so say that it does not apply."""
    places = Reading.of(records.terms, measures).measures
    valued = np.array([not (term.bare or term.word) for term in records.terms], bool)
    valued &= np.array([*(measure.kind == "code" for measure in measures), False])[places]
    if not valued.any():
        return np.zeros(0, np.int64)
    return np.flatnonzero(valued[records.term] & (records.value == 0))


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
    "first record": lambda m: m._given_or(m._after_first_record()),
    "last record": lambda m: np.full(len(m.frame), np.nan),
}
_FACTS: dict[str, Callable[[Moments, Column], Any]] = {
    "age": _age,
    "visit": lambda m, column: m.frame[column.name].array,
    "zone": lambda m, _: np.full(len(m.frame), np.nan) if m.zones is None else m.zones / HOUR,
    "index": lambda m, _: as_dates(m.records.index),
    "follow-up": lambda m, column: np.round(m._ending[0] / seconds_in(column.unit), 6),
    "status": lambda m, column: categories(column, m._ending[1]),
}
