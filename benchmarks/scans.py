"""Scans and notes as views: held-out scores, and the cost of encoding beside the bare encoder.

With --extras it uses the usual pretrained encoders, and --download agrees to fetch them.
"""

import argparse
import os
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
import PIL.Image
from sklearn.linear_model import LogisticRegressionCV
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks import cohorts
from casekin.cases.casebase import CaseBase
from casekin.cases.reading import read_cases
from casekin.evaluation.scores import evaluate
from casekin.scans.encoders import USUAL_IMAGE_ENCODER, USUAL_SENTENCE_ENCODER, vector_of
from casekin.scans.hub import Pretrained


def lesions(data: Path) -> pd.DataFrame:
    """The benign and the malignant, with nothing but their scans and masks."""
    folder = data / "images" / "breast_ultrasound"
    table = pd.read_csv(folder / "cases.csv").query("Classification != 'normal'")
    names = {"scan": "Image_filename", "mask": "Mask_tumor_filename"}
    paths = {new: [str(folder / name) for name in table[old]] for new, old in names.items()}
    return pd.DataFrame({"case_id": table["CaseID"], "class": table["Classification"], **paths})


def read(table: pd.DataFrame, **options: Any) -> CaseBase:
    return read_cases(table, id="case_id", outcome="class", **options)


def score(title: str, cases: CaseBase, measure: str, cv: str) -> None:
    results = evaluate(cases, "blend,model-linear", cv=cv, baselines=False).results
    order = np.random.default_rng(0).permutation(len(cases))
    shuffled = replace(
        cases, frame=cases.frame.assign(**{"class": cases.frame["class"].array[order]})
    )
    chance = evaluate(shuffled, "blend", cv="5x1", baselines=False).results[0][measure]
    blend, linear = (result[measure] for result in results)
    print(f"{title}: {measure} {blend:.3f}, linear {linear:.3f}, shuffled {chance:.3f}", flush=True)


def linear_on_everything(cases: CaseBase) -> float:
    """A ridge logistic regression on the measures and the encoder's whole vectors."""
    values = np.column_stack(
        [
            [vector_of(cell) if column.packed else cell for cell in cases.frame[column.name]]
            for column in cases.schema.features
        ]
    ).astype(float)
    tuned = LogisticRegressionCV(
        Cs=[0.001, 0.01, 0.1],
        l1_ratios=[0],
        cv=3,
        scoring="neg_log_loss",
        use_legacy_attributes=False,
    )
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=5, random_state=0)
    model = make_pipeline(StandardScaler(), tuned)
    return cross_val_score(model, values, cases.target.values, cv=folds, scoring="roc_auc").mean()


def afresh(work: Callable[[], object]) -> float:
    """Processor seconds, with an empty cache."""
    with tempfile.TemporaryDirectory() as home, patch.dict(os.environ, CASEKIN_HOME=home):
        started = time.process_time()
        work()
        return time.process_time() - started


def compare(title: str, ours: Callable[[], object], bare: Callable[[], object]) -> None:
    """Both are warmed first, so that neither pays for loading its model."""
    rounds = np.array([(afresh(ours), afresh(bare)) for _ in range(3)])[1:].sum(axis=0)
    print(f"{title}: {rounds[0] / rounds[1]:.2f} times the bare encoder's time", flush=True)


def bare_images(paths: list[str]) -> Callable[[], object]:
    import torch
    import transformers

    model = transformers.AutoModel.from_pretrained(Pretrained(USUAL_IMAGE_ENCODER).folder())

    @torch.inference_mode()
    def encode() -> None:
        for start in range(0, len(paths), 8):
            some = (PIL.Image.open(p).convert("RGB").resize((224, 224)) for p in paths[start:][:8])
            model(torch.tensor(np.stack(list(map(np.asarray, some)))).permute(0, 3, 1, 2) / 255)

    return encode


def bare_notes(notes: list[str]) -> Callable[[], object]:
    """Reading every token too, in pieces of 256."""
    import onnxruntime
    from tokenizers import Tokenizer

    folder = Pretrained(USUAL_SENTENCE_ENCODER).folder()
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = onnxruntime.InferenceSession(folder / "onnx" / "model.onnx", options)
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(256)

    def encode() -> None:
        for whole in map(tokenizer.encode, notes):
            for ids in (np.array([piece.ids]) for piece in (whole, *whole.overflowing)):
                masks = {"attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
                session.run(None, {"input_ids": ids, **masks})

    return encode


def memory(table: pd.DataFrame) -> None:
    for count in (60, 240):
        tracemalloc.start()
        afresh(lambda count=count: read(table[:count], image="scan", mask="mask"))  # type: ignore[misc]
        print(f"{count} scans: a peak of {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB")
        tracemalloc.stop()


def run(part: str, arguments: argparse.Namespace) -> None:
    scans, notes = lesions(arguments.data), pd.read_csv(arguments.data / "notes/abstracts.csv.gz")
    seeing: dict[str, Any] = {"image": "scan"}
    reading: dict[str, Any] = {"text": "text"}
    if arguments.extras:
        seeing |= {"encoder": {"scan": USUAL_IMAGE_ENCODER}, "download": arguments.download}
        reading |= {"encoder": {"text": USUAL_SENTENCE_ENCODER}, "download": arguments.download}
    if part == "masked":
        score("Scan and mask", cases := read(scans, mask="mask", **seeing), "auc", "5x5")
        print(f"  a tuned linear model on all that was encoded: {linear_on_everything(cases):.3f}")
    elif part == "whole":
        score("Whole scan", read(scans.drop(columns="mask"), **seeing), "auc", "5x5")
    elif part == "notes":
        score("Abstracts", read(notes, **reading), "accuracy", "5x3")
    elif arguments.extras:
        few, some = scans[:24], notes[:60]
        read(few[:8], mask="mask", **seeing), read(some, **reading)
        compare("Scans", lambda: read(few, mask="mask", **seeing), bare_images(list(few["scan"])))
        compare("Notes", lambda: read(some, **reading), bare_notes(list(some["text"])))
    else:
        afresh(lambda: read(scans[:8], mask="mask", **seeing))
        memory(scans)


def main() -> None:
    parts = ["masked", "whole", "notes", "cost"]
    parser = cohorts.parser(__doc__)
    parser.add_argument("--extras", action="store_true")
    parser.add_argument("--download", action="store_true")
    parser.add_argument("--only", choices=parts)
    arguments = parser.parse_args()
    for part in [arguments.only] if arguments.only else parts:
        run(part, arguments)


if __name__ == "__main__":
    main()
