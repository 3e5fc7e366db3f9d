import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as some

from casekin.cli.streams import inert

TABLE = "id,stage ≥ 2,x\nA\x1b[2J,y\x1b]0;t\x07es,1.5\nB,no,2.5\nC,no,3.5\n"


def inspect(tmp_path, *arguments, **options):
    (tmp_path / "few.csv").write_text(TABLE, "utf-8")
    command = [sys.executable, "-c", "from casekin.cli.main import main; main()", *arguments]
    return subprocess.run(command, cwd=tmp_path, stderr=subprocess.PIPE, **options)


@given(some.text())
def test_no_control_code_but_a_line_break_or_tab_is_left(text):
    assert not [mark for mark in inert(text) if mark < " " and mark not in "\n\t"]


def test_a_narrow_encoding_and_escape_codes_come_out_as_text(tmp_path):
    narrow = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = inspect(tmp_path, "inspect", "few.csv", stdout=subprocess.PIPE, env=narrow)
    assert done.returncode == 0 and b"stage \\u2265 2" in done.stdout
    failed = inspect(tmp_path, "inspect", "few.csv", "--outcome", "\x1b[2J")
    assert b"\\x1b[2J" in failed.stderr
    assert b"\x1b" not in done.stdout + done.stderr + failed.stderr


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="this system has no /dev/full")
def test_a_full_disk_gets_one_sentence(tmp_path):
    with Path("/dev/full").open("wb") as full:
        done = inspect(tmp_path, "inspect", "few.csv", "--json", stdout=full)
    assert done.returncode == 2 and b"Traceback" not in done.stderr
    assert done.stderr.endswith(b"cannot be written: No space left on device.\n")
