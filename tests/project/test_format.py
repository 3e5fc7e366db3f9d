import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import dataclass, replace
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
from casekin.project.files import open_file, save_matcher
from casekin.project.state import Change
from casekin.retrieval.matcher import learn
from casekin.storable import STORABLE
from tests.cohorts import cases_of, clinic_cases, clinic_frame
from tests.project.make_fixture import FIXTURES, answers, small_recipes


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


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_project_of_each_format_still_gives_its_answers(version, tmp_path):
    original = FIXTURES / f"synthetic-{version}.casekin"
    project = open_file(shutil.copy(original, tmp_path))
    assert project.state.validation.methods and len(project.state.feedback.kept) == 2
    *learned, first = json.loads(original.with_suffix(".json").read_text())
    for expected in learned:
        found = answers(project.state.matcher)
        for (ids, distances), (then_ids, then) in zip(found, expected, strict=True):
            assert ids == then_ids and distances == pytest.approx(then, abs=1e-6)
        project.undo()
    assert project.state.matcher is first is None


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
