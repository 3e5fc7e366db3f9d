"""Python, JSON, the command's text, the report, the page and the history give one answer."""

import html
import json
import re
from pathlib import Path

import pandas as pd
import pytest
from streamlit.testing.v1 import AppTest

import casekin
from casekin.answer.question import Question
from casekin.cli.main import main
from casekin.distances.recipe import Recipe
from casekin.project.workspace import Workspace
from casekin.reading.queries import read_patient
from tests.cohorts import OUTCOME_OPTIONS, clinic_frame

APP = Path(__file__).parents[2] / "app.py"
TREES = 40


def words(markup):
    text = html.unescape(re.sub(r"<style>.*?</style>|<[^>]+>", " ", markup, flags=re.DOTALL))
    return " ".join(text.replace("\u2060\\", "").split())


def command(capsys, *arguments):
    with pytest.raises(SystemExit) as stopped:
        main(["retrieve", *map(str, arguments)])
    printed = capsys.readouterr()
    assert stopped.value.code == 0, printed.err
    return printed


def check_surfaces(tmp_path, capsys, table, options, patients, must_match=None, horizon=None):
    """Gives the codes of all notices that came up."""
    cases = casekin.read_cases(table, **options)
    retriever = casekin.fit(cases, trees=TREES)
    work = Workspace()
    work.set_saving(False)
    work.open_cases(cases)
    work.learn(Recipe(retriever._matcher.recipe.distance, TREES)).wait()
    settings = Question.of(cases, 7, must_match, horizon)
    given = options | {"trees": TREES, "must-match": must_match, "horizon": horizon}
    flags = [part for name, value in given.items() if value for part in (f"--{name}", value)]

    codes = set()
    for patient in patients:
        answer = retriever.answer(patient, 7, must_match, horizon)
        expected, who, entered = answer.to_dict(), ("--case", patient), patient
        if not isinstance(patient, str):
            pd.DataFrame([patient]).to_csv(tmp_path / "new.csv", index=False)
            who, entered = ("--query", tmp_path / "new.csv"), read_patient(cases.schema, patient)
            (one_of_many,) = retriever.answer_many(tmp_path / "new.csv", 7, must_match, horizon)
            assert one_of_many.to_dict() == expected
        asked = (table, *flags, *who, "-k", 7)
        assert json.loads(command(capsys, *asked, "--json").out)["queries"] == [expected]
        printed = command(capsys, *asked, "--report", tmp_path / "report.html")
        report = (tmp_path / "report.html").read_text("utf-8").partition("<script>")[0]

        work.ask(patient=entered, k=7, rules=settings.rules, horizon=settings.horizon)
        kept = work.project.entries()[0].details
        assert [kept[key] for key in ("estimate", "precedent", "notices")] == [
            expected.get(key) for key in ("estimate", "precedent", "notices")
        ]
        assert [case["id"] for case in kept["neighbours"]] == answer.neighbours.ids
        app = AppTest.from_file(APP, default_timeout=300)
        app.session_state["workspace"] = work
        app = app.switch_page("pages/patient.py").run()
        assert not app.exception
        page = [one.proto.body for one in app.get("html")] + [one.value for one in app.markdown]

        shown = {
            "text": " ".join((printed.out + printed.err).split()),
            "report": words(report),
            "page": words(" ".join(page)),
            "notebook": words(answer._repr_html_()),
            "history": " ".join(kept["lines"]),
        }
        told = answer.telling
        said = [told.headline, *told.beside, told.precedent, told.source, told.rules]
        said += [part for fall in told.waterfall for part in (fall.words, fall.amount)]
        for surface, text in shown.items():
            lacking = [one for one in said + expected["warnings"] if one not in text]
            assert lacking == [], surface
        codes |= {notice.code for notice in answer.notices}
    return codes


@pytest.mark.parametrize("outcome", list(OUTCOME_OPTIONS))
def test_every_surface_gives_the_same_figures_and_notices(tmp_path, capsys, outcome):
    frame = clinic_frame(150, outcome=outcome)
    frame.to_csv(tmp_path / "cases.csv", index=False)
    copy = frame.loc[9, ["age", "marker", "noise", "smoker", "stage"]].to_dict()
    thin = {"age": 61, "noise": 0.2, "smoker": "no", "stage": "IX"}
    codes = check_surfaces(
        tmp_path,
        capsys,
        tmp_path / "cases.csv",
        {"id": "case_id", **OUTCOME_OPTIONS[outcome]},
        ["C0005", copy, thin],
        must_match="smoker,age:25",
        horizon="2y" if outcome == "time" else None,
    )
    assert {"already-stored", "unknown-category"} <= codes
    assert ("blank-matters" in codes) == (outcome != "none")


@pytest.mark.parametrize(
    ("name", "options", "case"),
    [
        ("pbc.csv", {"time": "time", "event": "status=2", "ignore": "id"}, "PBC100"),
        ("heart.csv", {"outcome": "class"}, "HE017"),
        ("tcga_breast.csv.gz", {"outcome": "class"}, "A0SX"),
    ],
)
def test_real_cohorts_get_one_answer(tmp_path, capsys, shared, name, options, case):
    table = shared / "cohorts" / name
    row = pd.read_csv(table, dtype=str).set_index("case_id", drop=False).loc[case].dropna()
    options = {"id": "case_id", **options}
    assert "already-stored" in check_surfaces(tmp_path, capsys, table, options, [row.to_dict()])
