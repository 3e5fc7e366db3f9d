"""The description of a group that Python users and the command get."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from casekin.answer.group import Group
from casekin.answer.shareable import Shareable
from casekin.errors import CasekinError
from casekin.retrieval.matcher import Matcher
from casekin.writing import writing

if TYPE_CHECKING:
    import plotly.graph_objects as go


class Description:
    """How many cases meet some conditions, what happened to them, and how they differ.

    Made by ``Retriever.describe``. Printing it gives its tables.
    """

    def __init__(
        self,
        group: Group,
        matcher: Callable[[], Matcher],
        shareable: bool = False,
        exported: Callable[[Path], None] | None = None,
    ) -> None:
        self._group, self._matcher, self._exported = group, matcher, exported
        self._shareable = Shareable(group) if shareable else None

    def __str__(self) -> str:
        return str(self._shareable or self._group)

    def __repr__(self) -> str:
        return f"<Description: {self._group.title}>"

    def to_dict(self) -> dict[str, Any]:
        """The output of ``casekin describe --json``."""
        return (self._shareable or self._group).to_dict()

    def figures(self) -> dict[str, "go.Figure"]:
        """The ``graph``, the ``treemap`` and the ``heatmap`` of its cases, as Plotly figures."""
        from casekin.report.group import group_views

        if self._shareable:
            raise CasekinError("A shareable summary has no pictures, as they show single cases.")
        return {name: one.figure for name, one in group_views(self._group, self._matcher()).items()}

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write a printable HTML file."""
        from casekin.report.group import render_group, render_shareable

        with writing(path) as file:
            if self._shareable:
                file.write(render_shareable(self._shareable).encode())
            else:
                file.write(render_group(self._group, self._matcher()).encode())
        if self._exported:
            self._exported(Path(path))
