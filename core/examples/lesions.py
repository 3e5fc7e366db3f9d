"""An invented clinic whose lesions are drawn, and whose notes are put together from phrases."""

import io

import numpy as np
import pandas as pd

from casekin.arrays import Array, Bools
from casekin.cases.casebase import CaseBase
from casekin.reading.pipeline import read_cases
from casekin.tables.upload import Upload

_SIDE = 160
# What is said with the finding, without it, and its chance in a benign and a malignant lesion.
_FINDINGS = (
    ("The lump is hard and fixed.", "The lump is soft and mobile.", 0.2, 0.65),
    ("It has grown over the last months.", "It has not grown since it was found.", 0.25, 0.6),
    ("Skin dimpling is seen.", "No skin dimpling.", 0.05, 0.35),
    ("Reports weight loss.", "Denies weight loss.", 0.08, 0.3),
    ("Tender before each period.", "No tenderness.", 0.5, 0.15),
    ("Enlarged axillary nodes are felt.", "Axillary nodes are not seen.", 0.08, 0.4),
)
_OPENINGS = ("Found a lump herself.", "Recalled from screening.", "Referred by her family doctor.")


def lesions() -> CaseBase:
    return read_cases(
        lesion_files(),
        id="case_id",
        outcome="biopsy",
        image="scan",
        mask="outline",
        text="note",
        unit={"age": "years"},
    )


def lesion_files(count: int = 160) -> list[Upload]:
    """The table, and then each case's scan and mask."""
    random = np.random.default_rng(19)
    rows, files = [], []
    for number in range(1, count + 1):
        case, malignant = f"L{number:03}", bool(random.random() < 0.4)
        scan, mask = _drawn(
            random, float(np.clip(random.normal(0.3 + 0.35 * malignant, 0.2), 0, 1))
        )
        files += [_png(f"{case}.png", scan), _png(f"{case}-outline.png", mask)]
        said = [
            present if random.random() < chances[malignant] else absent
            for present, absent, *chances in _FINDINGS
        ]
        rows.append(
            {
                "case_id": case,
                "age": round(np.clip(random.normal(48 + 9 * malignant, 12), 22, 88)),
                "family history": "yes" if random.random() < 0.15 + 0.15 * malignant else "no",
                "scan": files[-2].name,
                "outline": files[-1].name,
                "note": " ".join([random.choice(_OPENINGS), *random.permutation(said)[:5]]),
                "biopsy": "malignant" if malignant else "benign",
            }
        )
    table = pd.DataFrame(rows).to_csv(index=False).encode()
    return [Upload("Breast lumps (synthetic)", table), *files]


def _drawn(random: np.random.Generator, suspicion: float) -> tuple[Array, Bools]:
    """A suspicious lesion is taller, more ragged and darker, and casts a shadow."""
    from scipy.ndimage import gaussian_filter

    y, x = np.mgrid[:_SIDE, :_SIDE] - random.uniform(0.4, 0.55, (2, 1, 1)) * _SIDE
    radius, height = random.uniform(16, 34), 0.55 + 0.55 * suspicion + random.normal(0, 0.08)
    angle, waves = np.arctan2(y / height, x), np.arange(3, 12)[:, None, None]
    ragged = np.sin(waves * angle + random.uniform(0, 7, waves.shape)).sum(axis=0)
    mask = np.hypot(x, y / height) < radius * (1 + (0.005 + 0.06 * suspicion**2) * ragged)
    behind = gaussian_filter(((y > 0) & (np.abs(x) < 0.8 * radius)).astype(float), 6)
    layers = gaussian_filter(random.normal(size=x.shape), (3, 18))
    tissue = (125 + 18 * layers / layers.std()) * (1 + (0.25 - 0.7 * suspicion) * behind)
    inside = gaussian_filter(mask.astype(float), 0.8 + 2 * suspicion)
    grey = tissue * (1 - inside) + random.normal(60 - 20 * suspicion, 8) * inside
    speckle = 1 + 0.7 * gaussian_filter(random.normal(size=x.shape), (0.7, 1.3))
    return (grey * speckle).clip(0, 255).astype(np.uint8), mask


def _png(name: str, pixels: Array) -> Upload:
    import PIL.Image

    file = io.BytesIO()
    PIL.Image.fromarray(pixels).save(file, "PNG", compress_level=1)
    return Upload(name, file.getvalue())
