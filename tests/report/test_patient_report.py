import html
import json
import re

import pandas as pd
import pytest

import casekin
from casekin.evaluation.plan import Plan
from casekin.evaluation.validation import validate
from casekin.evidence.filters import Rule
from casekin.figures import palette
from casekin.figures.colouring import colouring
from casekin.report.patient import render_report
from tests.answer.asking import answered
from tests.cohorts import cases_of, clinic_cases, clinic_frame
from tests.evidence.asked import OUTCOMES, PATIENT, learned, prepared, without


def report_of(answer, ids=True, for_patient=False):
    return render_report(answer, ids=ids, for_patient=for_patient).partition("<script>")[0]


def figures(text):
    return [json.loads(html.unescape(one)) for one in re.findall(r'data-figure="([^"]*)"', text)]


@pytest.mark.parametrize(
    ("outcome", "count"), [("class", 4), ("number", 4), ("time", 5), ("none", 3)]
)
def test_the_report_holds_the_summary_the_views_and_the_fingerprint(outcome, count):
    asked = answered(*learned(outcome, "gower"))
    text = report_of(asked)
    assert len(figures(text)) == count
    for expected in (asked.telling.headline, asked.cases.fingerprint, *asked.neighbours.ids):
        assert expected in html.unescape(text)


def test_without_ids_no_case_or_patient_is_named_anywhere():
    matcher, calibration = prepared(clinic_cases(40, outcome="time", copies=2))
    known = PATIENT | {"patient": "P0003", "case_id": "C9999"}
    for patient in (known, "C0006", PATIENT | {"case_id": "C0006"}):
        asked = answered(matcher, calibration, patient)
        assert re.search(r"\b[CP]\d{4}\b", report_of(asked))
        assert not re.search(r"\b[CP]\d{4}\b", report_of(asked, ids=False))


def test_users_text_stays_text():
    name = "</div><img src=x.png>"
    frame = clinic_frame(60).rename(columns={"marker": name}).replace({"ill": "<b>ill</b>"})
    text = report_of(answered(*prepared(cases_of(frame)), without("marker") | {name: 1.0}))
    assert name in html.unescape(text)
    assert "<img" not in text
    assert "<b>ill" not in text + json.dumps(figures(text))


def test_warnings_and_rules_reach_the_report():
    fields, rules = without("marker") | {"stage": "IV"}, (Rule("age", 10), Rule("marker"))
    text = html.unescape(report_of(answered(*learned("class", "gower"), fields, rules=rules)))
    assert "Not applied: the same marker" in text
    assert '"stage" is "IV"' in text
    assert "marker is blank, and it matters" in text
    assert "Only cases with age within 10:" in text


def test_with_no_precedent_the_report_gives_no_estimate():
    text = report_of(answered(*learned("class", "gower"), PATIENT | {"age": 547.0}))
    assert "No estimate is given." in text
    assert "patients like this one had" not in text


def test_only_a_validation_of_the_distance_in_use_is_quoted():
    matcher, calibration = learned("class", "gower", 60)
    tested = validate(matcher.cases, Plan(("gower",), (), matcher.recipe, cv="5x1"))
    first_page, _, rest = report_of(answered(matcher, calibration, validation=tested)).partition(
        '<div class="next-page">'
    )
    assert "tested on 60 patients that it never saw. Of two patients" in first_page
    assert tested.design in rest
    other = report_of(answered(*learned("class", "forest", 60), validation=tested))
    assert tested.design not in other and "that it never saw" not in other


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_the_page_for_the_patient_holds_nothing_of_any_other_patient(outcome):
    asked = answered(*learned(outcome))
    text = render_report(asked, ids=True, for_patient=True)
    assert asked.telling.headline in html.unescape(text)
    assert not re.search(r"C\d{4}|<script|<i style=", text)
    assert asked.telling.source not in html.unescape(text)


@pytest.mark.parametrize("names", [("ill", "well"), ("benign", "malignant"), ("a", "b", "c")])
def test_the_icons_have_the_colour_that_their_class_has_in_the_pictures(names):
    frame = clinic_frame(90)
    frame["outcome"] = pd.qcut(frame["marker"], len(names), labels=names).astype(str)
    answer = casekin.fit(cases_of(frame), "gower").answer({"marker": -1.0, "age": 60})
    followed = answer.cases.target.classes[answer.statement.label]
    (colour,) = {one.colour for one in colouring(answer.cases).groups if one.label == followed}
    assert set(re.findall(r"--ck-had: (#\w+)", report_of(answer))) == {colour}
    assert len(names) > 2 or colour == palette.EVENT
