"""Scans and notes as views: held-out scores, and the cost of encoding beside the bare encoder.

With --extras it uses the usual pretrained encoders, and --download agrees to fetch them.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
import PIL.Image
import psutil
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks import cohorts
from casekin import evaluate, fit
from casekin.answer.answer import Answer
from casekin.answer.question import Question
from casekin.cases.casebase import CaseBase
from casekin.pretrained import Pretrained
from casekin.reading.entering_scans import with_box
from casekin.reading.pipeline import read_cases
from casekin.retrieval.asking import as_entered
from casekin.sources.encoded.previews import preview_in
from casekin.sources.scans.encoders import (
    USUAL_IMAGE_ENCODER,
    USUAL_SENTENCE_ENCODER,
    tokenizer_in,
    vector_of,
)
from casekin.sources.scans.reporting import reporting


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

    folder = Pretrained(USUAL_SENTENCE_ENCODER).folder()
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = onnxruntime.InferenceSession(folder / "onnx" / "model.onnx", options)
    tokenizer = tokenizer_in(folder)

    def encode() -> None:
        for whole in map(tokenizer.encode, notes):
            every = np.array([list(whole.ids)], np.int64)
            for ids in np.split(every, range(256, every.size, 256), axis=1):
                masks = {"attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
                session.run(None, {"input_ids": ids, **masks})

    return encode


def peak_memory(table: pd.DataFrame, options: dict[str, Any]) -> float:
    """Megabytes of resident memory: the most after any file, or once the cases are made."""
    process, sizes = psutil.Process(), []
    with reporting(lambda _: sizes.append(process.memory_info().rss)):
        afresh(lambda: sizes.append(read(table, **options) and process.memory_info().rss))
    return max(sizes) / 1e6


def memory(scans: pd.DataFrame, options: dict[str, Any], count: int) -> None:
    """Each size in a process of its own. Copies are shifted, so that no two previews are one."""
    with tempfile.TemporaryDirectory() as folder:
        many = pd.concat([scans[:count]] * 10, ignore_index=True)
        many["case_id"] = many.index
        for row, path in enumerate(many["scan"].tolist()):
            many.loc[row, "scan"] = copy = f"{folder}/{row}.jpg"
            PIL.Image.fromarray(np.roll(np.asarray(PIL.Image.open(path)), row // count, 1)).save(
                copy
            )
        with ProcessPoolExecutor(1, max_tasks_per_child=1) as apart:
            few, all_ = apart.map(peak_memory, (many[:count], many), [options] * 2)
    print(f"Memory: {few:.0f} MB for {count} scans, {all_:.0f} MB for {len(many)}", flush=True)


def held_out(cases: CaseBase) -> None:
    """Each case, held out, is asked about by its outline, and by the tightest box around that."""
    retriever, (view,) = fit(cases), cases.schema.encoded
    truth = (cases.frame["class"] == "malignant").to_numpy()
    estimated, shown = [], []
    for case in cases.ids:
        own = as_entered(cases, case)
        points = np.concatenate(preview_in(own.attachments, view.source).outlines).reshape(-1, 2)
        box = with_box(cases.schema, own, view, [*points.min(axis=0), *points.max(axis=0)])
        answers = [Answer.to(retriever._basis, Question(patient)) for patient in (own, box)]
        assert answers[1].estimate is None
        estimate = answers[0].estimate
        estimated.append(estimate["probabilities"]["malignant"] if estimate else np.nan)
        shown.append([truth[answer.neighbours.rows].mean() for answer in answers])
    outline, boxed = (roc_auc_score(truth, votes) for votes in np.transpose(shown))
    print(f"The ten shown: auc {outline:.3f} by the outline, {boxed:.3f} by the box")
    given = ~np.isnan(estimated)
    truth, risks = truth[given], np.array(estimated)[given]
    order, tenth = np.argsort(risks), len(risks) // 10
    parts = ("all", order), ("lowest tenth", order[:tenth]), ("highest tenth", order[-tenth:])
    print(
        f"{given.sum()} estimates, auc {roc_auc_score(truth, risks):.3f}, expected and found:",
        *(f"{name} {risks[r].mean():.0%} and {truth[r].mean():.0%};" for name, r in parts),
        flush=True,
    )


def run(part: str, arguments: argparse.Namespace) -> None:
    scans, notes = lesions(arguments.data), pd.read_csv(arguments.data / "notes/abstracts.csv.gz")
    seeing: dict[str, Any] = {"image": "scan"}
    reading: dict[str, Any] = {"text": "text"}
    if arguments.extras:
        seeing |= {"encoder": {"scan": USUAL_IMAGE_ENCODER}, "download": arguments.download}
        reading |= {"encoder": {"text": USUAL_SENTENCE_ENCODER}, "download": arguments.download}

    def masked(table: pd.DataFrame) -> CaseBase:
        return read(table, mask="mask", **seeing)

    if part == "masked":
        score("Scan and mask", cases := masked(scans), "auc", "5x5")
        print(f"  a tuned linear model on all that was encoded: {linear_on_everything(cases):.3f}")
    elif part == "whole":
        score("Whole scan", read(scans.drop(columns="mask"), **seeing), "auc", "5x5")
    elif part == "notes":
        score("Abstracts", read(notes, **reading), "accuracy", "5x2")
    elif part == "box":
        held_out(masked(scans))
    elif part == "memory":
        memory(scans, seeing | {"mask": "mask"}, 30 if arguments.extras else 100)
    elif arguments.extras:
        import torch

        torch.set_num_threads(1)  # threads that wait for each other would count as work
        few, some = scans[:32], notes[:80]
        masked(few[:8]), read(some, **reading)
        compare("Scans", lambda: masked(few), bare_images(list(few["scan"])))
        compare("Notes", lambda: read(some, **reading), bare_notes(list(some["text"])))


def main() -> None:
    parts = ["masked", "whole", "notes", "box", "time", "memory"]
    parser = cohorts.parser(__doc__)
    parser.add_argument("--extras", action="store_true")
    parser.add_argument("--download", action="store_true")
    parser.add_argument("--only", choices=parts, nargs="+")
    arguments = parser.parse_args()
    for part in arguments.only or parts:
        run(part, arguments)


if __name__ == "__main__":
    main()
