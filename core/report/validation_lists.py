"""The table of the cases shown, the same on the page, in the dossier and on the command line."""

from casekin.evaluation.recommending import is_for_care
from casekin.evaluation.shown import RANDOM
from casekin.evaluation.validation import Tested, Validation, title_of
from casekin.evidence.lists.quality import TOGETHER, Quality
from casekin.report.validation_tables import Rows

LIST_MEANINGS = {
    "Foretell": "The score of a plain count of what happened to the cases shown: the AUC for "
    "classes, R² for a number, and concordance for a time.",
    "Alike": "How close the cases are to the patient in the strongest features, which are chosen "
    "without the tested patients. Strangers get 0, and the closest that the cohort has get 1.",
    "In essentials": "The same in the essential columns, such as age, sex and diagnosis.",
    "Variety": f"The different cases in the lists of {TOGETHER} patients, as a share of what "
    "random lists hold. It is near 0 if everyone is shown the same cases.",
    "Balance": "An outcome's share among the cases shown and among the patients themselves, the "
    "smaller over the larger, for the outcome that is furthest off. 1 is in proportion.",
    "For care": "Not if the lists repeat, if they are clearly out of proportion among the stored "
    "cases, or if the distance is only for research.",
}


def list_rows(validation: Validation, first: Tested | None = None) -> Rows:
    """A row for each distance, and one for cases drawn at random. Empty if none was tested."""
    if (shown := validation.shown) is None or len(shown.quality) < 2:
        return []
    names = [name for name in shown.quality if name != RANDOM]
    names.sort(key=lambda name: first is None or name != first.name)
    rows = [
        {"Distance": title_of(name), "For care": "yes" if is_for_care(shown, name) else "no"}
        | _cells(shown.quality[name])
        for name in names
    ]
    return [*rows, {"Distance": "Random cases"} | _cells(shown.quality[RANDOM])]


def _cells(quality: Quality) -> dict[str, str]:
    found = quality.to_json()
    keys = {
        "Alike": "likeness",
        "In essentials": "essential",
        "Variety": "variety",
        "Balance": "balance",
    }
    cells = {title: f"{found[key]:z.2f}" for title, key in keys.items() if found[key] is not None}
    if score := quality.score:
        return {"Foretell": f"{score.value:z.2f} ({score.low:z.2f} to {score.high:z.2f})"} | cells
    return cells
