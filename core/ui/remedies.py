"""An error or a notice as a page words it: with the control that mends it, and never a flag."""

from casekin.errors import CasekinError
from casekin.notices import Notice
from casekin.ui.text import literal

_OPTIONS_BY_CONTROL = {
    "Columns, on the Cases page": (
        "id patient ignore match numeric categorical unit label reference"
    ),
    "Levels, on the Cases page": "levels ordered",
    "“What happened to them?”, on the Cases page": (
        "outcome time event event-name time-unit competing"
    ),
    "“More outcomes” and “Treatment”, on the Cases page": (
        "also endpoint treatment randomised after-treatment"
    ),
    "the settings under “How it was read”, on the Cases page": (
        "sheet header separator encoding transpose all-rows decimal dates missing as-typed"
    ),
    "“Views and new columns”, on the Cases page": "view days years split",
    "“Scans and notes”, on the Cases page": "image mask text encoder download",
    "“Browse the cases”, on the Cases page": "only",
    "“How the files were joined”, on the Cases page": "join ids",
    "“Known when first seen”, on the Cases page": "known",
    "“Over time”, on the Cases page": (
        "records record-columns at visit look-back event-codes within observed-until"
    ),
    "“To check”, on the Cases page": "accept",
    "the matching of labels, below": "recode",
    "the choice of how to test, on the Validate page": "cv test",
    "“Threshold”, on the Validate page": "threshold",
    "“Within”, on the Patient page": "horizon",
}
CONTROLS = {
    option: control
    for control, options in _OPTIONS_BY_CONTROL.items()
    for option in options.split()
}
"""Where each option is set."""


def told(message: CasekinError | Notice) -> str:
    """In Markdown."""
    control = message.remedy and CONTROLS.get(message.remedy.option)
    return literal(f"{message.text} (See {control}.)" if control else message.text)
