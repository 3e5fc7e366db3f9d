import json
import pkgutil
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as some
from hypothesis.extra import numpy as some_arrays

import casekin
from casekin.project import blocks, steps
from casekin.project.codec import pack, unpack
from casekin.project.database import FORMAT
from casekin.project.feedback import Mark
from casekin.project.files import open_file, save_matcher
from casekin.project.state import Change, State
from casekin.project.workspace import Workspace
from casekin.retrieval.matcher import learn
from casekin.storable import STORABLE
from tests.cohorts import cases_of, clinic_cases, clinic_frame
from tests.project.make_fixture import FIXTURES, PASSPHRASE, answers, figures, small_recipes


def round_trip(value):
    packed = pack(value)
    return unpack(packed.root, lambda name: blocks.compressed(packed.blocks[name]))


plain_values = some.recursive(
    some.none() | some.booleans() | some.integers() | some.floats() | some.text(),
    lambda inner: (
        some.lists(inner)
        | some.lists(inner).map(tuple)
        | some.dictionaries(some.text() | some.integers(), inner)
    ),
    max_leaves=10,
)


@given(plain_values)
def test_plain_values_come_back_with_their_types(value):
    assert repr(round_trip(value)) == repr(value)


@given(
    some_arrays.arrays(
        some.sampled_from(["?", "u1", "i4", ">i8", "f4", "f8", "U3"]),
        some_arrays.array_shapes(min_dims=0, min_side=0),
    ),
    some.booleans(),
)
def test_arrays_come_back_bit_for_bit_and_in_their_order(array, turned):
    array = array.T if turned else array
    back = round_trip(array)
    assert (back.dtype, back.shape, back.tobytes()) == (array.dtype, array.shape, array.tobytes())
    assert np.isfortran(back) == np.isfortran(array) and back.flags.writeable


@given(some.lists(some.none() | some.text()), some.integers(0, 3))
def test_text_comes_back_from_any_slice(texts, start):
    frame = pd.DataFrame({"text": pd.array(texts, "str")})[start:].reset_index(drop=True)
    pd.testing.assert_series_equal(round_trip(frame)["text"], frame["text"])
    assert round_trip(np.array(texts, dtype=object)).tolist() == texts


def test_an_array_of_several_blocks_is_stored_once_and_shared_again():
    array = np.arange(400_000, dtype=float)
    assert len(pack((array, array.copy())).blocks) == 4 + 1
    first, second = round_trip((array, array))
    assert first is second and np.array_equal(first, array)


def test_cases_of_every_kind_come_back_equal():
    frame = clinic_frame(30, blanks=0.2)
    frame["seen"] = ["2021-03-04", None, "2022-12-31 10:30"] * 10
    frame["note <b>é</b>"] = [f"Said {n} things about the knee today" for n in range(29)] + [None]
    frame["level"] = ["<0.3", *range(29)]
    frame["empty"] = None
    cases = cases_of(frame)
    back = round_trip(cases)
    assert {column.kind for column in cases.schema.columns} == {
        "number",
        "category",
        "date",
        "text",
    }
    pd.testing.assert_frame_equal(back.frame, cases.frame, check_exact=True)
    assert (back.schema, back.marks, back.warnings) == (cases.schema, cases.marks, cases.warnings)
    assert back.fingerprint == cases.fingerprint


def test_every_distance_and_imputer_answers_the_same_in_a_new_process(tmp_path):
    cases = clinic_cases(30, blanks=0.1)
    paths, expected = [], []
    for number, recipe in enumerate(small_recipes()):
        matcher = learn(cases, recipe)
        paths.append(tmp_path / f"{number}.casekin")
        save_matcher(paths[-1], matcher)
        expected.append(answers(matcher))
    script = """
import json, sys
from casekin.project.files import open_file
matchers = [open_file(path).state.matcher for path in sys.argv[1:]]
import casekin.retrieval.matcher
del casekin.retrieval.matcher.learn_index  # so that any relearning fails
from tests.project.make_fixture import answers
print(json.dumps([answers(matcher) for matcher in matchers]))
"""
    root = Path(__file__).parents[2]
    output = subprocess.check_output([sys.executable, "-c", script, *paths], cwd=root)
    assert json.loads(output) == expected


def untied(ids, distances):
    """Which of several equally near cases is listed first, or last at all, is not promised."""
    near = np.isclose(distances, np.array(distances)[:, None], atol=1e-6)
    return [one for one, row in zip(ids, near, strict=True) if row.sum() == 1 and not row[-1]]


def without_renewal(monkeypatch):
    """So that only what is stored can answer, and thirty steps need no calibrating."""
    monkeypatch.setattr(State, "renewed", lambda state: (state, ()))


@pytest.mark.parametrize(
    "version", sorted(path.stem[-1] for path in FIXTURES.glob("synthetic-?.casekin"))
)
def test_a_project_of_each_format_still_gives_its_answers(version, tmp_path, monkeypatch):
    without_renewal(monkeypatch)
    original = FIXTURES / f"synthetic-{version}.casekin"
    project = open_file(shutil.copy(original, tmp_path), PASSPHRASE)
    assert project.state.validation.methods and len(project.state.feedback.kept) == 2
    *learned, first = json.loads(original.with_suffix(".json").read_text())
    for expected in learned:
        matcher = project.state.matcher
        if matcher.outdated:
            assert matcher.recipe.distance == "blend"
        else:
            for (ids, distances), (then_ids, then) in zip(answers(matcher), expected, strict=True):
                assert distances == pytest.approx(then, abs=1e-6)
                assert untied(ids, then) == untied(then_ids, then)
        project.undo()
    assert project.state.matcher is first is None
    assert "damaged" not in {entry.action for entry in project.entries()}


@pytest.mark.parametrize("name", ["ward", "board", "lesions", "sheet"])
def test_format_2_keeps_records_treatments_scans_and_derived_columns(name, tmp_path):
    """Their default distance is learned again. Under Gower's they give what that release gave."""
    file = f"synthetic-2-{name}.casekin"
    retriever = casekin.open_project(shutil.copy(FIXTURES / file, tmp_path))
    then = json.loads((FIXTURES / "synthetic-2-kinds.json").read_text())[file]
    assert list(map(len, figures(retriever))) == list(map(len, then))
    ids, distances = json.loads((FIXTURES / "synthetic-2-gower.json").read_text())[file]
    cases = retriever._matcher.cases
    near = casekin.fit(cases, "gower").retrieve(cases.ids[3], k=4)
    assert (list(near.ids), near.distances) == (ids, pytest.approx(distances, abs=1e-6))


@pytest.mark.parametrize("name", ["ward", "board", "lesions", "sheet", "registry"])
def test_format_3_keeps_those_and_codes_and_the_cohorts_design(name, tmp_path):
    file = f"synthetic-3-{name}.casekin"
    ids, numbers = json.loads((FIXTURES / "synthetic-3-kinds.json").read_text())[file]
    retriever = casekin.open_project(shutil.copy(FIXTURES / file, tmp_path))
    assert figures(retriever) == [ids, pytest.approx(numbers, abs=1e-5)] and len(numbers) > 4


def test_format_1_keeps_its_fingerprints_and_its_history(tmp_path, monkeypatch):
    without_renewal(monkeypatch)
    project = open_file(shutil.copy(FIXTURES / "synthetic-1.casekin", tmp_path))
    entries, found = project.entries(), []
    for _ in range(6):
        found.append(project.state.cases.fingerprint)
        project.undo()
    # As the release that wrote the file gives them.
    assert found[2:] == [
        "407ac0ab0932fd07",
        "a841b25b0ff17d4f",
        "dc1e8bfbb23ecb79",
        "c7f42dd629bb3909",
    ]
    assert len(entries) == 31 and project.entries()[6:] == entries


def test_what_a_corrected_method_had_learned_is_renewed_on_every_surface_and_not_written(
    tmp_path, command
):
    path = Path(shutil.copy(FIXTURES / "synthetic-1.casekin", tmp_path))
    work, before = Workspace("first"), open_file(path).about.revision
    work.open_project(path)
    assert "calibrated again" in work.notices[0] and not work.calibration.outdated
    said = json.loads(command("retrieve", path, "--case", "C0003", "--json")[1])["queries"][0]
    assert "recalibrated" in [notice["code"] for notice in said["notices"]]
    assert casekin.open_project(path).answer("C0003").to_dict()["notices"] == said["notices"]
    assert command("history", path)[0] == 0 and open_file(path).about.revision == before

    undoing = open_file(path)
    for _ in range(28):
        undoing.undo()
    assert undoing.about.distance != "blend"
    work.catch_up()
    work.undo()
    work.set_patient("C0003")
    assert "relearned" in [notice.code for notice in work.answer.notices]
    assert answers(work.matcher) == answers(learn(work.cases, work.recipe))
    work.mark((Mark("alike", "C0001", "C0002"),))
    assert open_file(path).notices == () and work.project.entries()[1].action == "renew"


def test_every_stored_class_is_found_without_importing_the_rest():
    script = """
import json, sys
from casekin.project.codec import _class_of
print(json.dumps([_class_of(tag).__name__ for tag in sys.argv[1:]] + ["streamlit" in sys.modules]))
"""
    for module in pkgutil.walk_packages(casekin.__path__, "casekin."):
        if not module.name.startswith(("casekin.ui", "casekin._app")):
            import_module(module.name)
    output = subprocess.check_output([sys.executable, "-c", script, *STORABLE])
    assert json.loads(output) == [cls.__name__ for cls in STORABLE.values()] + [False]


def test_a_newer_format_is_refused_and_never_overwritten(learned, command, tmp_path):
    path = learned().path
    with closing(sqlite3.connect(path)) as connection:
        connection.execute(f"PRAGMA user_version = {FORMAT + 1}")
    before = path.read_bytes()
    clinic_frame(20).to_csv(table := tmp_path / "more.csv", index=False)
    for arguments in (["history", path], ["add", path, table], ["fit", table, "--out", path]):
        status, _, message = command(*arguments)
        assert status == 2 and "newer format" in message and "Update Casekin" in message
    assert path.read_bytes() == before


def test_a_model_that_a_later_version_added_asks_for_an_update(learned, monkeypatch):
    @dataclass(frozen=True)
    class Later:
        size: int

    work = learned()
    with monkeypatch.context() as patch:
        patch.setitem(STORABLE, "later", Later)
        work.validation = Later(3)
    with pytest.raises(casekin.CasekinError, match="newer format"):
        open_file(work.path)


def test_damage_anywhere_gives_a_message_or_the_same_answers(tmp_path):
    matcher = learn(clinic_cases(60), small_recipes()[0])
    save_matcher(path := tmp_path / "p.casekin", matcher)
    whole, expected, refused = path.read_bytes(), answers(matcher), 0
    rng = np.random.default_rng(0)
    spoiled = [whole[:cut] for cut in (0, 50, len(whole) // 2, len(whole) - 4096)] + [b"a,b\n1,2\n"]
    for start in rng.integers(0, len(whole) - 40, 80):
        spoiled.append(whole[:start] + rng.bytes(40) + whole[start + 40 :])
    for data in spoiled:
        path.write_bytes(data)
        try:
            project = open_file(path)
            project.entries()
            assert answers(project.state.matcher) == expected
        except casekin.CasekinError as error:
            assert "p.casekin is damaged" in str(error)
            refused += 1
        assert path.read_bytes() == data
    assert refused > 20


def test_old_steps_go_with_their_blocks(learned, monkeypatch):
    monkeypatch.setattr(steps, "MOST_STEPS", 3)
    project = learned(distance="gower").project
    sizes = []
    for seed in range(8):
        noise = np.random.default_rng(seed).random(20_000)
        project.commit(project.state, Change(replace(project.state, validation=noise), "validate"))
        sizes.append(project.database.path.stat().st_size)
    assert sizes[-1] < 1.1 * sizes[2]
    project.undo(), project.undo()
    assert project.state.validation[0] == np.random.default_rng(5).random()
    with pytest.raises(casekin.CasekinError, match="no step to undo"):
        project.undo()
