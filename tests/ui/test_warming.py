import subprocess

import pytest

from casekin.distances import blend, pruning
from casekin.ui import warming


@pytest.fixture
def started(monkeypatch, tmp_path):
    commands = []
    monkeypatch.setattr(subprocess, "run", lambda command, **_: commands.append(command))
    monkeypatch.setattr(warming, "_mark", lambda: tmp_path / "mark")
    return commands


def test_only_the_first_start_compiles(started, tmp_path):
    warming.warm_up()
    (tmp_path / "mark").touch()
    warming.warm_up()
    assert [command[-2:] for command in started] == [["-m", "casekin.ui.warming"]]


def test_the_rehearsal_reaches_both_the_scan_and_the_pruned_search(monkeypatch):
    reached = []

    def noting(module, name):
        kernel = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *given: reached.append(name) or kernel(*given))

    noting(blend, "_with_risks")
    noting(pruning, "_pruned")
    warming.rehearse()
    assert set(reached) == {"_with_risks", "_pruned"}
