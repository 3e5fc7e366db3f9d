"""One patient with records: entered, changed, kept over a reload, and drawn."""

import json
from dataclasses import replace

import numpy as np
import pytest

import casekin
from casekin.answer.question import Question
from casekin.figures.scene import PATIENT
from casekin.reading.entering_records import after_edit, read_patient_with, with_own_records
from casekin.reading.queries import Patient
from casekin.retrieval.asking import as_entered
from casekin.sources.records.timelines import Line, band
from tests.records.test_fhir import CREATININE, bundle, export, patient, result
from tests.records.test_follow_up import VISITS, clinic
from tests.records.wards import frame, row, ward, ward_cases

LABS = frame("hours,name,value\n0,creatinine,2\n20,creatinine,3\n40,creatinine,4\n70,creatinine,9")


@pytest.fixture(scope="module")
def retriever():
    return casekin.fit(ward_cases(), "gower")


def value(answer, name):
    encoding = answer.matcher.encoding
    feature = encoding.position[name]
    return encoding.decode(feature, answer.query.codes[0, feature])


def courses(answer, **meta):
    traces = answer.figures()["timeline"].data
    return [t for t in traces if all(getattr(t, key) == own for key, own in meta.items())]


def test_being_measured_often_is_no_value_to_check(retriever):
    often = frame("hours,name,value\n" + "".join(f"{n},creatinine,3\n" for n in range(40)))
    answer = retriever.answer({"age": 60}, records=often)
    assert value(answer, "creatinine count") == pytest.approx(40)
    assert "out-of-range" not in [notice.code for notice in answer.notices]


def test_an_excerpt_of_records_is_not_taken_for_a_patient_who_was_hardly_measured(retriever):
    answer = retriever.answer({"age": 60}, records=LABS)
    assert (value(answer, "creatinine trend"), value(answer, "creatinine count")) == (2, None)
    assert value(answer, "pulse count") is None and answer.estimate


def test_the_course_follows_a_changed_latest_value(retriever):
    answer = retriever.answer({"age": 60}, records=LABS)
    lower = answer.what_if({"creatinine": 1})
    found = [value(lower, f"creatinine {name}") for name in ("lowest", "highest", "mean", "trend")]
    assert found == pytest.approx([1, 3, 2, -1])
    assert list(courses(lower, name=PATIENT)[0].y) == [2, 3, 1]
    assert value(answer.what_if({"creatinine": None}), "creatinine highest") is None


def test_a_changed_visit_keeps_its_past_and_still_sees_no_later_one():
    cases = casekin.read_cases(clinic(), **VISITS)
    first, second = clinic().query("dead == 1").head(2).itertuples()
    stored = as_entered(cases, second.row)
    changed = replace(stored, values=stored.values | {"bili": 0.5})
    values = after_edit(cases.schema, changed, "bili", ())[0].values
    assert (values["bili lowest"], values["bili highest"]) == pytest.approx((0.5, first.bili))


def test_earlier_visits_can_be_typed():
    schema = casekin.read_cases(clinic(), **VISITS).schema
    now, typed = Patient("new-1", {"bili": 5.0}), frame("time,name,value\n100,bili,2")
    assert with_own_records(schema, now, [], typed, "300").values["bili trend"] == 3
    with pytest.raises(casekin.CasekinError, match="time of this visit"):
        with_own_records(schema, now, [], typed, "")


def test_a_reload_keeps_the_records_up_to_the_index_time(retriever):
    answer = retriever.answer({"age": 60}, records=LABS)
    kept = json.loads(json.dumps(answer.question.to_json(), allow_nan=False))
    again = casekin.Answer.to(answer.basis, Question.from_json(answer.cases, kept))
    assert kept["records"]["value"] == [2, 3, 4]
    assert again.figures()["timeline"].to_json() == answer.figures()["timeline"].to_json()


def test_a_bundle_beside_typed_fields_still_gives_the_age():
    schema = casekin.read_cases(export()).schema
    own = bundle(patient("q"), result("q", 1.1, "2010-01-01"))
    found = read_patient_with(schema, {CREATININE: None}, own)
    assert (found.id, found.values["age"], found.values[CREATININE]) == ("q", 60, 1.1)


def test_the_timeline_has_each_neighbour_s_later_course_and_not_the_patient_s(retriever, tmp_path):
    answer, records = retriever.answer("S0-03"), ward()[1].query("name == 'creatinine'")
    for case, meta in (("S0-03", {"name": PATIENT}), (answer.neighbours.ids[0], {})):
        own = records.query("stay_id == @case" + " and hours <= 48" * bool(meta))
        line = courses(answer, **meta or {"meta": {"case": case}})[0]
        assert list(line.x) == (own["hours"] - 48).tolist()
        assert list(line.y) == own["value"].astype(float).tolist()
    answer.report(tmp_path / "r.html", ids=False)
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "Timeline" in page and "S0-" not in page


def test_the_band_ends_where_half_of_the_lines_have():
    lines = [Line(np.array([0.0, 1 + (n > 4)]), np.array([n, n], float)) for n in range(8)]
    quartiles, times = band(lines, np.array([0.0, 1, 2]))
    assert (times.tolist(), quartiles[:, 1].tolist()) == ([0, 1], [1.75, 3.5, 5.25])


def test_reasons_speak_of_the_direction(retriever):
    cases = ward_cases()
    order = sorted(cases.ids, key=lambda one: row(cases, one)["creatinine trend"])
    falling, *rising = map(retriever.answer(order[-1]).reasons, (order[0], *order[-5:-1]))
    assert any("creatinine rising in both" in str(one) for each in rising for one in each.joining)
    assert any("creatinine falling" in str(one) for one in falling.separating)


def test_records_and_notes_serve_together(tmp_path):
    stays, records = ward()
    stays["note"] = np.where(stays["died"] == "yes", "drowsy and mottled", "alert and walking")
    stays["note"] += [f" on day {n % 7}" for n in range(len(stays))]
    cases = casekin.read_cases(stays, records=records, at="48h", outcome="died", text="note")
    answer = casekin.fit(cases, "gower").answer({"note": "drowsy and mottled"}, records=LABS)
    assert cases.schema.views == ("", "note", "records")
    assert value(answer, "creatinine") == 4 and "note:wording" in answer.question.patient.values
    assert {one["outcome"] for one in answer.to_dict()["neighbours"][:3]} == {"yes"}


def test_a_view_counts_by_the_root_of_its_measures(retriever):
    # Age alone, against creatinine, pulse, rhythm and sepsis.
    shares = retriever.answer("S0-03").matcher.view_weights
    assert shares == pytest.approx({"": 1 / 3, "records": 2 / 3})
