"""An error or a notice as a page words it: with the control that mends it, and never a flag."""

from casekin.errors import CasekinError
from casekin.notices import Notice
from casekin.ui.text import literal

CONTROLS = {
    "id": "Columns, on the Cases page",
    "patient": "Columns, on the Cases page",
    "ignore": "Columns, on the Cases page",
}
"""Where each option is set."""


def told(message: CasekinError | Notice) -> str:
    """In Markdown."""
    control = message.remedy and CONTROLS.get(message.remedy.option)
    return literal(f"{message.text} (See {control}.)" if control else message.text)
