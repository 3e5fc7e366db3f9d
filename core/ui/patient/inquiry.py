"""The question that the Patient page is putting, kept while nothing about it changes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import streamlit as st

from casekin.arrays import Bools, Floats
from casekin.evidence.comparisons import Group, by_view
from casekin.evidence.counterexamples import Counterexample, counterexamples
from casekin.evidence.filters import Rule
from casekin.evidence.outlooks import Outlook
from casekin.evidence.question import Measure, Question
from casekin.evidence.sensitivity import Blank, firmness, worth_measuring
from casekin.project.workspace import Workspace
from casekin.retrieval.matcher import Matcher
from casekin.retrieval.neighbourhood import Neighbourhood
from casekin.retrieval.queries import Queries


@dataclass(frozen=True, eq=False)
class Inquiry:
    """Each part is worked out when it is first shown, and not again on a click."""

    workspace: Workspace
    question: Question
    near: Neighbourhood

    @property
    def outlook(self) -> Outlook:
        assert self.question.summary.outlook is not None
        return self.question.summary.outlook

    @cached_property
    def blanks(self) -> list[Blank]:
        return worth_measuring(self.question, Measure.of(self.outlook))

    @cached_property
    def views(self) -> list[Group]:
        return by_view(self.question)

    @cached_property
    def counterexamples(self) -> tuple[str, list[Counterexample]]:
        return counterexamples(self.question, self.outlook)

    @cached_property
    def firmness(self) -> Floats | None:
        return firmness(self.question, self.near)

    @property
    def rules(self) -> tuple[Rule, ...]:
        return st.session_state.get(self.key("rules"), ())

    def key(self, name: str) -> str:
        return widget_key(self.question.matcher, name)


def inquiry_of(
    workspace: Workspace, query: Queries, near: Neighbourhood, allowed: Bools | None
) -> Inquiry:
    matcher = workspace.matcher
    assert matcher is not None
    horizon = st.session_state.get(widget_key(matcher, "horizon"))
    competing = tuple(st.session_state.get(widget_key(matcher, "competing"), ()))
    arrays = (query.codes, query.rows, near.rows, np.packbits([1] if allowed is None else allowed))
    key = (
        "evidence",
        query.ids,
        query.warnings,
        horizon,
        competing,
        *(a.tobytes() for a in arrays),
    )
    question = Question(matcher, workspace.calibration, query, allowed, horizon, competing)
    return workspace.cached(key, lambda: Inquiry(workspace, question, near))


def widget_key(matcher: Matcher, name: str) -> str:
    """A choice made for one cohort never carries over to another."""
    return f"evidence-{matcher.cases.fingerprint}-{name}"
