import json

import numpy as np
import pandas as pd
import pytest

import casekin
from casekin.answer.clinic import main_reason
from tests.answer.test_group import command
from tests.cohorts import clinic_frame


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, frame = tmp_path_factory.mktemp("clinic"), clinic_frame(130)
    frame[:100].to_csv(folder / "cases.csv", index=False)
    listed = frame[100:].drop(columns="outcome")
    listed.loc[100, "case_id"], listed.loc[101, "age"] = "=1+1<b>", 400
    listed.to_csv(folder / "list.csv", index=False)
    options = ["--outcome", "outcome", "--distance", "gower", "--query", folder / "list.csv"]
    return folder, [folder / "cases.csv", *options]


def test_thirty_patients_give_one_table_one_file_and_one_small_report(files, capsys):
    folder, arguments = files
    written = "--csv", folder / "table.csv", "--report", folder / "list.html"
    printed = command(capsys, *arguments, *written, name="retrieve")
    assert "Cases most like" not in printed
    assert all(f"C{n:04}" in printed for n in range(101, 130))

    table, report = pd.read_csv(folder / "table.csv"), (folder / "list.html").read_text()
    said = json.loads(command(capsys, *arguments, "--json", name="retrieve"))["queries"]
    assert table["id"][0] == "'=1+1<b>"
    assert table["precedent"].tolist() == [one["precedent"] for one in said]
    for line, one in zip(table.itertuples(), said, strict=True):
        assert all(text in line.cautions for text in one["warnings"])
        if one["estimate"] is None:
            assert pd.isna(line.estimate)
        else:
            label = line.estimate_of.split("“")[1].split("”")[0]
            assert line.estimate == pytest.approx(100 * one["estimate"]["probabilities"][label])
    assert "400" in table["cautions"][1] + table["main_reason"][1]
    assert report.count('<section class="patient') == 30
    assert len(report) < 1_000_000
    assert "1+1<b>" not in report


def test_the_full_text_is_given_on_request_and_a_report_can_leave_out_ids(files, capsys):
    folder, arguments = files
    nameless = "--report", folder / "nameless.html", "--no-report-ids"
    printed = command(capsys, *arguments, "--full", *nameless, name="retrieve")
    assert printed.count("Cases most like") == 30
    assert "C0" not in (folder / "nameless.html").read_text()


def test_the_main_reason_is_what_moves_the_estimate():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(300, 2)).round(2), columns=["lactate", "urea"])
    frame["sex"] = rng.choice(["f", "m"], 300)
    frame["days"] = 10 + 2 * frame["lactate"] + frame["urea"] + rng.normal(size=300)
    retriever = casekin.fit(casekin.read_cases(frame, outcome="days"), "gower")
    asked = pd.DataFrame({"lactate": [1.5, -1.5, 0], "urea": [-1, 0, 1.5], "sex": "m"})
    assert [main_reason(answer) for answer in retriever.answer_many(asked)] == [
        "Raised by lactate: 1.5",
        "Lowered by lactate: -1.5",
        "Raised by urea: 1.5",
    ]
