"""A protected project gives nothing away, and tells a wrong passphrase from damage."""

import shutil
import sqlite3
from contextlib import closing
from functools import cache

import numpy as np
import pytest

import casekin
from casekin.project.files import open_file
from casekin.project.sealing import Key, Locked
from casekin.project.workspace import Workspace
from tests.cohorts import clinic_cases, clinic_frame
from tests.project.make_fixture import FIXTURES, PATIENT, answers
from tests.project.test_pages import app_with, labelled
from tests.project.test_workspace import resumed

WORDS, OTHER = "correct horse é", "battery staple"
ZSTANDARD = b"\x28\xb5\x2f\xfd"


@pytest.fixture
def work(learned):
    work = learned(distance="gower", user="")
    work.set_patient("C0001")
    work.give_verdict(False, "Frailer than these")
    return work


def test_nothing_readable_is_left_in_the_file_or_in_a_download(work):
    with closing(sqlite3.connect(work.path)) as connection:
        digests = [name.encode() for (name,) in connection.execute("SELECT digest FROM blocks")]
    traces = [b"C0001", b"Frailer", b"override", ZSTANDARD, digests[0], digests[-1]]
    assert all(trace in work.path.read_bytes() for trace in traces)
    work.protect(WORDS)
    work.set_patient("C0002")
    for data in (work.path.read_bytes(), work.download()):
        assert [trace for trace in [*traces, b"C0002"] if trace in data] == []


def test_steps_history_and_patient_outlast_setting_changing_and_removing(work):
    expected = answers(work.matcher)
    for passphrase in (WORDS, OTHER, ""):
        work.protect(passphrase)
        project = open_file(work.path, passphrase)
        assert answers(project.state.matcher) == expected
        assert project.patient_of("first")["id"] == "C0001"
    actions = [entry.action for entry in project.entries()]
    assert actions == ["unprotect", "protect", "protect", "override", "query", "learn", "upload"]
    assert project.undo() == "Learned the distance" and len(project.state.cases) == 40


def test_a_wrong_passphrase_is_never_called_damage_nor_damage_a_wrong_passphrase(work, monkeypatch):
    work.protect(WORDS)
    path, whole, expected = work.path, work.path.read_bytes(), answers(work.matcher)
    with pytest.raises(Locked, match="is protected"):
        open_file(path)
    with pytest.raises(Locked, match="not this project's passphrase"):
        open_file(path, OTHER)
    assert open_file(path, WORDS.replace("é", "e\u0301")).about.cases == 40

    monkeypatch.setattr(Key, "_derived", cache(Key._derived))
    lock, refused = whole.index(work.project.about.lock.encode()), 0
    used = np.flatnonzero(np.frombuffer(whole, np.uint8))
    for place in [*range(lock - 5, lock + 150, 9), *np.random.default_rng(0).choice(used, 60)]:
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :])
        try:
            assert answers(open_file(path, WORDS).state.matcher) == expected
        except casekin.CasekinError as error:
            assert "is damaged" in str(error)
            refused += 1
    assert refused > 30


def test_the_page_asks_for_it_after_a_restart_an_upload_and_a_change(work):
    work.protect(WORDS)
    again, uploaded = resumed("first"), Workspace("second")
    uploaded.import_project("COPY.CASEKIN", work.download())
    for waiting in (again, uploaded):
        app = app_with(waiting, "patient")
        for typed, errors in ((OTHER, 1), (WORDS, 0)):
            assert waiting.cases is None
            labelled(app.text_input, "Passphrase").set_value(typed)
            assert len(labelled(app.button, "Open").click().run().error) == errors
        assert len(waiting.cases) == 40 and b"C0001" not in waiting.path.read_bytes()
    work.protect(OTHER)
    again.catch_up()
    assert again.cases is None and again.locked.path == work.path


def test_python_keeps_the_protection_unless_told_otherwise(tmp_path):
    first, second = tmp_path / "first.casekin", tmp_path / "second.casekin"
    fitted = casekin.fit(clinic_cases(30), "gower")
    with pytest.raises(casekin.CasekinError, match="at least 8"):
        fitted.save(first, passphrase="short")
    fitted.save(first, passphrase=WORDS)
    opened = casekin.open_project(first, passphrase=WORDS)
    assert opened.retrieve(PATIENT).ids == fitted.retrieve(PATIENT).ids
    opened.save(second)
    with pytest.raises(Locked):
        casekin.open_project(second)
    with pytest.raises(Locked, match="Give a passphrase"):
        casekin.fit(clinic_cases(20), "gower").save(second)
    opened.save(second, passphrase="")
    assert casekin.open_project(second).retrieve(PATIENT).ids == fitted.retrieve(PATIENT).ids


def test_commands_take_it_from_the_environment(command, tmp_path, monkeypatch):
    clinic_frame(30).to_csv(table := tmp_path / "cases.csv", index=False)
    fit = ("fit", table, "--outcome", "outcome", "--distance", "gower")
    path = tmp_path / "p.casekin"
    assert "CASEKIN_PASSPHRASE" in command(*fit, "--out", path, "--protect")[2]
    monkeypatch.setenv("CASEKIN_PASSPHRASE", WORDS)
    assert "under a passphrase" in command(*fit, "--out", path)[1]
    monkeypatch.setenv("CASEKIN_NEW_PASSPHRASE", OTHER)
    assert command("passphrase", path)[0] == 0
    assert "not this project's passphrase" in command("history", path)[2]
    monkeypatch.setenv("CASEKIN_PASSPHRASE", OTHER)
    assert command("erase", path, "--case", "C0002")[0] == command("add", path, table)[0] == 0
    assert command("retrieve", path, "--case", "C0001")[0] == 0
    monkeypatch.delenv("CASEKIN_PASSPHRASE")
    for arguments in (("retrieve", path, "--case", "C0001"), (*fit, "--out", path, "--replace")):
        status, _, message = command(*arguments)
        assert status == 2 and "CASEKIN_PASSPHRASE" in message


def test_a_format_1_project_can_be_protected(tmp_path):
    path = shutil.copy(FIXTURES / "synthetic-1.casekin", tmp_path)
    before = open_file(path).entries()
    open_file(path).protect(Key.new(WORDS))
    project = open_file(path, WORDS)
    assert project.entries()[1:] == before and project.undo()
