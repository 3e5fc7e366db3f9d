"""The case by case distances as a CSV file, written a block of rows at a time."""

from typing import BinaryIO

import numpy as np
import pandas as pd

from casekin.errors import CasekinError
from casekin.progress import Progress, silent
from casekin.retrieval.matcher import Matcher
from casekin.tables.export import inert
from casekin.threads import blocks

MOST_CASES = 20_000
_BLOCK_CELLS = 1_000_000


def write_matrix(matcher: Matcher, file: BinaryIO, progress: Progress = silent) -> None:
    """A cell is blank where two cases have no feature or no view in common."""
    cases = matcher.cases
    if len(cases) > MOST_CASES:
        raise CasekinError(
            f"{cases.name} has {len(cases):,} cases, and a matrix takes at most {MOST_CASES:,}. "
            "Use retrieve for each case's nearest, or export a part of the cohort."
        )
    ids = pd.Index([inert(case_id) for case_id in cases.ids])
    everyone = np.arange(len(cases))
    for block in blocks(len(cases), _BLOCK_CELLS // len(cases)):
        rows = pd.DataFrame(matcher.between(everyone[block], everyone), ids[block], ids)
        rows.to_csv(file, header=block.start == 0, index_label="id", float_format="%.12g")
        progress(block.stop / len(cases))
