"""Runs the manual's page on the warehouse, as it is written, against PostgreSQL."""

import json
import os
import re
import shlex
from pathlib import Path

import pytest

from casekin.project.files import open_file
from casekin.service.served import Served
from tests import postgres
from tests.cohorts import clinic_frame

PAGE = (Path(__file__).parents[2] / "docs" / "warehouse.md").read_text()


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


@pytest.mark.skipif(
    not postgres.programs(), reason="PostgreSQL's server programs are not installed"
)
def test_the_page_leads_from_a_query_to_a_service_that_outlasts_a_bad_night(
    command, tmp_path, monkeypatch
):
    def run(line):
        return command(*shlex.split(os.path.expandvars(line.partition(">>")[0]))[1:])

    monkeypatch.chdir(tmp_path)
    Path("cohort.sql").write_text(blocks("sql")[0])
    setup, nightly, serve = blocks("sh")
    frame = clinic_frame(210)
    with postgres.running() as server:
        monkeypatch.setenv("WAREHOUSE", server.url)
        monkeypatch.setenv("CASEKIN_DATABASE_PASSWORD", postgres.PASSWORD)
        server.store("admissions", frame[:200])
        assert [run(line)[0] for line in setup.splitlines()] == [0, 0]
        assert "FROM admissions" in Path("cohort.toml").read_text()
        served = Served(open_file(serve.split()[-1]))

        server.store("admissions", frame[2:])
        status, report, _ = run(nightly)
        assert (status, json.loads(report)["new"], json.loads(report)["deleted"]) == (0, 10, 2)
        assert all(f"`{key}`" in PAGE for key in json.loads(report))

        server.store("admissions", frame[2:].assign(age=frame["age"] * 12))
        status, _, notes = run(nightly)
        assert status == 3 and '"age" are about 12 times' in notes
    cases = served.current().basis.cases
    assert len(cases) == 208 and cases.frame["age"].max() < 100
