"""How much a patient's note says, beside the stored ones. Two words are alike to many a note."""

from weakref import WeakKeyDictionary

import numpy as np

from casekin.arrays import Floats
from casekin.cases.attachments import Attachments
from casekin.cases.casebase import CaseBase
from casekin.sources.encoded.previews import Notes, note_key

_SHORT = 0.02  # the quantile of the stored notes' lengths from which a note counts as whole
_SAMPLE = 2000
_WHOLE: WeakKeyDictionary[CaseBase, dict[str, float]] = WeakKeyDictionary()


def note_shares(cases: CaseBase, attachments: Attachments) -> dict[str, Floats]:
    """By column of notes, each new patient's share of a whole note; 1 if they have none."""
    shares, whole = {}, _WHOLE.setdefault(cases, {})
    for source in (view.source for view in cases.schema.encoded):
        if isinstance(notes := attachments.get(note_key(source)), Notes):
            if source not in whole:
                stored = cases.frame[source][cases.id_ranks % (1 + len(cases) // _SAMPLE) == 0]
                lengths = [len(note.split()) for note in stored.dropna()]
                whole[source] = max(float(np.quantile(lengths or [1], _SHORT)), 1.0)
            words = np.array([len((note or "").split()) for note in notes.cells])
            shares[source] = np.where(words > 0, np.minimum(words / whole[source], 1), 1.0)
    return shares
