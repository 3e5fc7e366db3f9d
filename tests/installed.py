"""The main job, done with an installed Casekin. ``.ci/install`` runs this."""

import json
import os
import subprocess
import sys
from pathlib import Path

import casekin
from tests.browser import job
from tests.browser.dashboard import (
    PATIENCE,
    SCREEN,
    chromium,
    follow_runs,
    go_to,
    settle,
    start_server,
)
from tests.cohorts import clinic_frame


def main(folder):
    assert Path(casekin.__file__).is_relative_to(sys.prefix), casekin.__file__
    folder.mkdir()
    os.chdir(folder)
    os.environ["CASEKIN_HOME"] = str(folder / "home")
    frame = clinic_frame(80)
    frame.to_csv("cases.csv", index=False)
    patient = frame.drop(columns=["case_id", "outcome"]).dropna().head(1)
    patient.to_csv("patient.csv", index=False)

    command = [Path(sys.prefix) / "bin/casekin", "retrieve", "cases.csv", "--outcome", "outcome"]
    command += ["--query", "patient.csv", "--json", "--report", "report.html"]
    (answer,) = json.loads(subprocess.check_output(command))["queries"]
    ids = [neighbour["id"] for neighbour in answer["neighbours"]]
    assert len(ids) == 10 and ids[0] in Path("report.html").read_text()

    server = start_server(folder / "home")
    try:
        assert in_the_dashboard(server, patient.iloc[0].astype(str).to_dict()) == ids
    finally:
        server.stop()
    assert "Traceback" not in server.log.read_text()


def in_the_dashboard(server, patient):
    with chromium() as browser:
        page = browser.new_page(viewport=SCREEN)
        follow_runs(page)
        page.set_default_timeout(PATIENCE * 1000)
        page.goto(server.link())
        settle(page)
        job.upload(page, Path("cases.csv"), "outcome")
        job.learn(page)
        job.paste(page, patient)
        ids = job.listed(page)
        for title in ("Validate", "About"):
            go_to(page, title)
        return ids


if __name__ == "__main__":
    main(Path(sys.argv[1]))
