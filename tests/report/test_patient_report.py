import html
import json
import re

import pytest

from casekin.cases.queries import read_patient
from casekin.evaluation.plan import Plan
from casekin.evaluation.validation import validate
from casekin.evidence.filters import Rule, allowed_by
from casekin.evidence.question import Question
from casekin.report.patient import patient_report, render_report
from casekin.retrieval.asking import ask
from tests.cohorts import cases_of, clinic_cases, clinic_frame
from tests.evidence.asked import PATIENT, learned, nearest, prepared, question, without


def body(report):
    return report[: report.index("<script>")]


def report_of(asked, ids=True, validation=None):
    return body(render_report(asked, nearest(asked), (), validation, ids=ids))


def figures(text):
    return [json.loads(html.unescape(one)) for one in re.findall(r'data-figure="([^"]*)"', text)]


@pytest.mark.parametrize(
    ("outcome", "count"), [("class", 4), ("number", 4), ("time", 5), ("none", 3)]
)
def test_the_report_holds_the_summary_the_views_and_the_fingerprint(outcome, count):
    asked = question(*learned(outcome, "gower"))
    text = report_of(asked)
    assert len(figures(text)) == count
    for expected in (*asked.summary.lines(), asked.cases.fingerprint, *nearest(asked).ids):
        assert expected in html.unescape(text)


def test_without_ids_no_case_or_patient_is_named_anywhere():
    matcher, calibration = prepared(clinic_cases(40, outcome="time", copies=2))
    known = read_patient(matcher.cases.schema, PATIENT | {"patient": "P0003", "case_id": "C9999"})
    for patient in (known, "C0006"):
        asked = Question(matcher, calibration, ask(matcher, patient))
        assert re.search(r"\b[CP]\d{4}\b", report_of(asked))
        assert not re.search(r"\b[CP]\d{4}\b", report_of(asked, ids=False))


def test_users_text_stays_text():
    name = "</div><img src=x.png>"
    frame = clinic_frame(60).rename(columns={"marker": name}).replace({"ill": "<b>ill</b>"})
    text = report_of(question(*prepared(cases_of(frame)), without("marker") | {name: 1.0}))
    assert name in html.unescape(text)
    assert "<img" not in text
    assert "<b>ill" not in text + json.dumps(figures(text))


def test_warnings_and_rules_reach_the_report():
    matcher, calibration = learned("class", "gower")
    query = question(matcher, calibration, without("marker") | {"stage": "IV"}).query
    rules = [Rule("age", 10)]
    near = matcher.search(query, 5, allowed=allowed_by(matcher, query, rules))[0]
    text = html.unescape(body(patient_report(matcher, calibration, query, near, rules=rules)))
    assert '"stage" is "IV"' in text
    assert "marker is blank, and it matters" in text
    assert "Only cases with: age within 10." in text


def test_with_no_precedent_the_report_gives_no_estimate():
    text = report_of(question(*learned("class", "gower"), PATIENT | {"age": 547.0}))
    assert "No estimate is given." in text
    assert "95% interval" not in text


def test_only_a_validation_of_the_distance_in_use_is_quoted():
    asked = question(*learned("class", "gower", 60))
    tested = validate(asked.cases, Plan(("gower",), (), asked.matcher.recipe, cv="5x1"))
    assert tested.design in report_of(asked, validation=tested)
    assert tested.design not in report_of(question(*learned("class", "forest", 60)), True, tested)
