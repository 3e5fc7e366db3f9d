import json
import pickle
import re
from functools import cache

import numpy as np
import pytest

import casekin
from benchmarks.treated import OPTIONS, simulate
from casekin.answer.rendering import Printout
from casekin.answer.treatment_words import difference_words, estimate_words
from casekin.cli.main import main
from casekin.distances.recipe import Recipe
from casekin.errors import CasekinError
from casekin.project.adding import plan_addition
from casekin.project.erasing import Erasure
from casekin.reading.further import read_further_cases
from tests.ui import test_patient_pages as pages

FRAME = simulate(300, 0).frame(*OPTIONS).rename_axis("id").reset_index()
FRAME = FRAME.assign(id="K" + FRAME["id"].astype(str)).drop(columns=["x6", "x7", "x8", "x9"])
FRAME["given"] = FRAME["given"].replace("drug", "<b>drug</b>")
READ = {"outcome": "died", "also": ["death=years,status=dead", "score"], "treatment": "given"}
PATIENT = FRAME.iloc[0, 1:10].to_dict() | {"x0": 0.1234, "x1": -0.2, "x2": 0.3, "x3": 0.5}


@cache
def retriever():
    return casekin.fit(casekin.read_cases(FRAME, **READ), "gower")


def test_every_outcome_has_the_estimate_that_a_project_of_its_own_would_give():
    answer = retriever().answer(PATIENT, horizon="2y")
    alone = casekin.read_cases(FRAME, ignore="died,score,given", **OPTIONS["time"])
    assert (
        answer.outcomes["death"] == casekin.fit(alone, "gower").answer(PATIENT, horizon=2).estimate
    )
    assert list(answer.outcomes) == ["died", "death", "score"]
    assert answer.outcomes["died"] == answer.estimate


def test_leading_with_another_outcome_keeps_the_cases_and_changes_what_is_told():
    first, other = retriever().answer(PATIENT), retriever().answer(PATIENT, outcome="Score")
    said = other.to_dict()
    assert other.neighbours.ids == first.neighbours.ids and said["outcomes"] == first.outcomes
    assert said["estimate"] == first.outcomes["score"]
    assert isinstance(said["neighbours"][0]["outcome"], float)
    assert said["treatments"][1]["estimate"] == first.treatments[1]["outcomes"]["score"]["estimate"]
    assert "found by one distance" in str(other)
    with pytest.raises(CasekinError, match='no outcome "pain"'):
        retriever().answer(PATIENT, outcome="pain")


def test_a_distance_for_classes_serves_outcomes_of_other_kinds():
    cases = casekin.read_cases(FRAME[:80], outcome="died", also="score", ignore="years,status")
    fitted = casekin.fit(cases, "forest-hardness", trees=20)
    assert "learned from “died”" in str(fitted.answer("K1", outcome="score"))


def test_a_difference_is_that_of_the_estimates_in_the_event_or_the_last_class():
    control, drug = retriever().answer(PATIENT).treatments
    assert control["difference"] is None and control["name"] == "control"
    for name, read in {
        "died": lambda estimate: estimate["probabilities"]["yes"],
        "death": lambda estimate: 1 - estimate["survival"],
        "score": lambda estimate: estimate["mean"],
    }.items():
        own, other = (one["outcomes"][name] for one in (drug, control))
        low, high = own["difference"]["interval"]
        gap = read(own["estimate"]) - read(other["estimate"])
        assert low < own["difference"]["value"] == pytest.approx(gap) and gap < high
        ends = sorted(read(one["estimate"]) for one in (own, other))
        assert ends[0] <= read(retriever().answer(PATIENT).outcomes[name]) <= ends[1]


def test_the_command_a_saved_project_a_batch_and_a_pickle_agree(tmp_path, capsys):
    said = retriever().answer(PATIENT).to_dict()
    retriever().save(tmp_path / "p.casekin")
    query = FRAME.iloc[:1, 1:10].assign(**PATIENT)
    query.to_csv(tmp_path / "q.csv", index=False)
    with pytest.raises(SystemExit):
        main(
            ["retrieve", str(tmp_path / "p.casekin"), "--query", str(tmp_path / "q.csv"), "--json"]
        )
    assert json.loads(capsys.readouterr().out)["queries"] == [said]
    assert retriever().answer_many(query)[0].to_dict() == said
    rows = Printout.of(retriever().answer(PATIENT)).rows
    assert all(f"given: {FRAME.set_index('id')['given'][row[0]]}" in row[2] for row in rows)
    assert pickle.loads(pickle.dumps(retriever())).answer(PATIENT).to_dict() == said


def test_only_a_randomised_treatment_has_effects_and_a_false_claim_is_doubted():
    assert "associations" in str(retriever().answer(PATIENT))
    frame = simulate(600, 0).frame("class")
    cases = casekin.read_cases(frame, outcome="died", treatment="given", randomised=True)
    answer = casekin.fit(cases, "gower").answer(PATIENT)
    assert "estimates the effect" in str(answer) and answer.treatments[1]["e_value"] is None
    assert "not-by-lot" in [notice.code for notice in answer.notices]
    worst = max(answer.to_dict()["treatment"]["balance"], key=lambda row: row["cohort"])
    assert worst["feature"] in ("x0", "x1") and worst["after"] < worst["before"]


@pytest.mark.parametrize(
    ("asked", "obstacle"),
    [
        ({"horizon": 500, "outcome": "death"}, "no-estimate"),
        ({"must_match": "x0:0.02"}, "few"),
        ({"horizon": 1e-9, "outcome": "death"}, None),
    ],
)
def test_awkward_questions_give_counts_and_say_why(asked, obstacle):
    answer = retriever().answer(PATIENT, **asked)
    assert answer.treatments[1]["obstacle"] == obstacle
    json.dumps(answer.to_dict(), allow_nan=False)
    assert "similar patient" in answer._repr_html_()


def test_a_rare_option_three_classes_and_no_outcome_are_all_answered():
    frame = FRAME.assign(given=FRAME["given"].mask(FRAME.index < 4, "trial"))
    later = "died,years,status"
    three = frame.assign(score=np.digitize(frame["score"], [45, 55]))
    cases = casekin.read_cases(three, outcome="score", treatment="given", ignore=later)
    _, drug, rare = casekin.fit(cases, "gower").answer(PATIENT).treatments
    assert (rare["name"], rare["obstacle"], rare["difference"]) == ("trial", "few", None)
    assert sum(drug["estimate"]["probabilities"].values()) == pytest.approx(1)
    for rows in (slice(None), slice(30)):
        answer = casekin.fit(casekin.read_cases(frame[rows], treatment="given"), "gower").answer(
            "K9"
        )
        assert not any(one["comparable"] for one in answer.treatments)
        assert "similar patient" in answer._repr_html_()


def test_a_dose_that_is_matched_on_gives_no_difference_and_is_named():
    frame = FRAME.assign(dose=(FRAME["given"] != "control") * (10 + FRAME.index % 30))
    cases = casekin.read_cases(
        frame, outcome="died", treatment="given", ignore="years,status,score"
    )
    answer = casekin.fit(cases, "gower").answer(PATIENT)
    assert [one["difference"] for one in answer.treatments] == [None, None]
    (notice,) = (one for one in answer.notices if one.code == "tells-treatment")
    assert "from dose alone" in notice.text and "could have had another" in str(answer)
    said = str(answer.what_if({"dose": 20}))
    assert re.search(r"control: 0 of \d+ similar patients with dose above 0", said)


def test_the_report_keeps_text_as_text_and_can_leave_ids_out(tmp_path):
    answer = retriever().answer(PATIENT)
    closest = answer.treatments[1]["closest"][0]
    for ids in (True, False):
        answer.report(tmp_path / "r.html", ids=ids)
        page = (tmp_path / "r.html").read_text().split("<script>")[0]
        assert "&lt;b&gt;drug" in page and "<b>drug" not in page
        assert "After adjustment" in page and "E-value" in page and "Every outcome" in page
        assert (f"<b>{closest}</b>" in page) == ids


def test_the_page_the_history_adding_and_erasing_cover_each():
    cases = casekin.read_cases(FRAME[:280], **READ)
    app, work = pages.opened("patient", cases, Recipe("gower"), "K7")
    next(box for box in app.selectbox if box.label == "Lead with").select("death").run()
    shown = " ".join(one.proto.body for one in pages.ran(app).get("html"))
    assert "died within" in shown and "than with control" in shown
    logged = work.project.entries()[0].details
    assert (logged["outcome"], logged["outcomes"]) == ("death", work.answer.outcomes)

    before, more = work.answer.treatments, FRAME[280:].assign(given="surgery")
    work.add(plan_addition(cases, read_further_cases(cases.schema, more)))
    assert work.question.outcome == "death" and len(work.answer.treatments) == 3
    assert "surgery" in work.calibration.treatment.options
    gone = before[0]["closest"][0]
    work.erase(Erasure.of(work.cases, gone)).wait()
    assert len(work.calibration.treatment.folds) == 299 and len(work.answer.outcomes) == 3
    assert f'"{gone}"' not in json.dumps([entry.details for entry in work.project.entries()])


def test_a_death_that_ends_two_outcomes_is_said_once(tmp_path):
    frame = FRAME.assign(status="dead", first=np.where(FRAME.index % 9, "dead", "relapse"))
    first = {"time": "years", "event": "first=relapse", "competing": "dead", "time_unit": "years"}
    cases = casekin.read_cases(
        frame.assign(lived=frame["years"]),
        **first,
        also=["death=lived,status=dead"],
        treatment="given",
        ignore="died,score",
    )
    casekin.fit(cases, "gower").answer(PATIENT).report(tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text()
    options = re.search(r'<table class="ck-options.*?</table>', page, re.S)[0]
    assert "Died at" in options and not re.search(r"(Died|Death) at [^<;]*; Died at", options)


def test_a_difference_is_that_of_the_whole_numbers_beside_it():
    told = 0
    for case in FRAME["id"][:30]:
        reference, other = retriever().answer(case).compared.results["died"]
        shown = [re.match(r"\d+", estimate_words(result)) for result in (reference, other)]
        if all(shown) and (said := difference_words(other)):
            apart = int(shown[1][0]) - int(shown[0][0])
            side = "more" if apart > 0 else "fewer"
            assert said.startswith(f"{abs(apart)} {side}" if apart else "About the same")
            told += 1
    assert told > 15
