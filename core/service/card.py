"""An answer as a CDS Hooks card. It has counts of past patients, and nothing on any one of them."""

import re
import uuid
from typing import Any

from casekin.answer.answer import Answer
from casekin.answer.notices import nameless
from casekin.answer.outcomes import outcome_rows
from casekin.project.monitoring.report import DRIFT
from casekin.service.filling import FilledPatient
from casekin.tables.text import counted

OVERRIDES = {
    "too-high": "I think it is lower for this patient",
    "too-low": "I think it is higher for this patient",
    "wrong-values": "The patient's values are wrong or out of date",
    "not-relevant": "It does not apply to this patient",
}
OVERRIDE_SYSTEM = "urn:casekin:override-reason"
_LONGEST = 139
_MOST_VALUES = 30
# Notices on the list of similar cases and on treatments, neither of which a card shows.
_ELSEWHERE = {"few-cases", "tie", "thin-cases", "not-by-lot", "unbalanced"}
_GRAVE = {DRIFT, "no-skill", "not-for-care", "leak"}
_CAUTION = " See the cautions."
_USE = "Research software. This is evidence to review, not advice on treatment."

Card = dict[str, Any]


def card_of(answer: Answer, reading: FilledPatient, name: str, card: str, link: str) -> Card:
    telling = answer.telling
    notices = [notice for notice in answer.notices if notice.code not in _ELSEWHERE]
    grave = any(notice.code in _GRAVE or notice.grade == "open" for notice in notices)
    said = [telling.headline, *telling.beside]
    detail = [
        " ".join(map(_text, said)),
        _text(f"{telling.precedent} {_counted(answer)}"),
        *_listed(
            "Other outcomes",
            [f"{o.title}: {o.estimate}. {o.doubt}" for o in outcome_rows(answer)[1:]],
        ),
        *_listed("Cautions", [nameless(notice) for notice in notices]),
        *_listed("From the record", _values(reading)),
        _text(_blanks(answer)),
        _USE,
    ]
    made = {
        "uuid": card,
        "summary": _summary(answer, _CAUTION * bool(notices)),
        "detail": "\n\n".join(filter(None, detail)),
        "indicator": "warning" if grave else "info",
        "source": _source(name, len(answer.cases)),
        "links": [{"label": "See the similar cases in Casekin", "url": link, "type": "absolute"}],
    }
    if answer.statement is None or answer.statement.figure is None:
        return made
    return made | {
        "suggestions": [{"label": "I agree with this estimate", "uuid": agreement(card)}],
        "selectionBehavior": "at-most-one",
        "overrideReasons": [
            {"code": code, "system": OVERRIDE_SYSTEM, "display": text}
            for code, text in OVERRIDES.items()
        ],
    }


def empty_card(summary: str, reasons: list[str], name: str, cases: int) -> Card:
    """Silence could be taken for good news."""
    detail = {"detail": "\n\n".join(map(_text, reasons))} if reasons else {}
    return {"summary": summary, **detail, "indicator": "info", "source": _source(name, cases)}


def agreement(card: str) -> str:
    """The id of a card's one suggestion."""
    return str(uuid.uuid5(uuid.UUID(card), "agree"))


def _summary(answer: Answer, caution: str) -> str:
    """The figure and its range are never what is cut."""
    statement = answer.statement
    if statement is None:
        if not answer.summary.has_outcome:
            return f"{counted(len(answer.neighbours), 'similar past case')} can be seen in Casekin."
        if answer.summary.questions:
            return "No estimate: a question on the data is open. See the cautions."
        if answer.summary.precedent.impossible:
            return "No estimate: a value in the record cannot be right."
        return "No estimate: on what is known of this patient, the cohort holds nobody comparable."
    whole = " ".join(f"{answer.telling.headline}{caution}".split())
    if len(whole) <= _LONGEST:
        return whole
    ending = f" in patients like this one: {statement.said(statement.outlook)}.{caution}"
    title, room = " ".join(statement.title.split()), _LONGEST - len(ending)
    if len(title) > room:  # its end has the class or the horizon
        title = f"{title[: room // 2 - 1]}…{title[-(room // 2) :]}"
    return f"{title[:1].upper()}{title[1:]}{ending}"


def _counted(answer: Answer) -> str:
    """The lowest and the highest of a number would be two patients' own values."""
    if (statement := answer.statement) is None:
        return ""
    patients = counted(statement.outlook.patients, "similar patient")
    tally = f": {statement.among_counted()}" if statement.is_share else ""
    return f"From {patients}{tally}. The estimate allows for how this patient differs from them."


def _values(reading: FilledPatient) -> list[str]:
    lines = [f"{title}: {_with_source(value, source)}" for title, value, source in reading.used]
    more = len(lines) - _MOST_VALUES
    return lines[:_MOST_VALUES] + [f"and {more:,} more"] * (more > 0)


def _with_source(value: str, source: str) -> str:
    """A result that needed no conversion is given once."""
    if re.match(f"{re.escape(value)}[ ,]", source):
        return source
    return f"{value} ({source})" if source else value


def _blanks(answer: Answer) -> str:
    encoding = answer.matcher.encoding
    filled = encoding.filled(answer.query.codes)
    return f"Matched on {int(filled.sum()):,} of the cohort's {counted(filled.size, 'field')}."


def _source(name: str, cases: int) -> dict[str, str]:
    return {"label": f"Casekin: {counted(cases, 'past case')} in {name}"}


def _listed(title: str, lines: list[str]) -> list[str]:
    return [f"**{title}**", "\n".join(f"- {_text(line)}" for line in lines)] if lines else []


def _text(text: str) -> str:
    """In GitHub's Markdown, where a bare address becomes a link too."""
    marks = r"[\\`*\[\]<>#|~&$]|(?<![^\W_])_|_(?![^\W_])|^[-+=]|(?<=^\d)[.)]"
    escaped = re.sub(marks, lambda mark: f"\\{mark[0]}", " ".join(text.split()))
    return re.sub(r"(?i):(?=//)|(?<=www)\.|@", lambda mark: f"\u2060{mark[0]}", escaped)
