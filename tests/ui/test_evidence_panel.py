import pytest
from streamlit.testing.v1 import AppTest

from tests.evidence.asked import OUTCOMES, PATIENT, learned, question, without


def panels(matcher, calibration, query):
    from types import SimpleNamespace

    from casekin.ui.patient import details, outcomes
    from casekin.ui.patient.inquiry import inquiry_of
    from casekin.ui.patient.summary import must_match, show_details, show_summary

    work = SimpleNamespace(matcher=matcher, calibration=calibration, validation=None)
    work.cached = lambda key, compute: compute()
    allowed = must_match(work, query)
    near = matcher.search(query, 5, allowed=allowed)[0]
    show_summary(work, query, near, allowed)
    show_details(work, query, near, near.ids[0] if len(near) else None, allowed)
    inquiry = inquiry_of(work, query, near, allowed)
    if inquiry.question.summary.outlook is not None:  # the tabs that are not open
        outcomes.show_ledger(inquiry)
        details.show_counterexamples(inquiry)
        details.show_blanks(inquiry)
        details.show_firmness(inquiry)
        details.show_what_if(inquiry)


def opened(outcome, fields, distance="forest"):
    learnt = learned(outcome, distance)
    arguments = (*learnt, question(*learnt, fields).query)
    return AppTest.from_function(panels, args=arguments, default_timeout=120).run()


def said(app):
    assert not app.exception
    texts = [text.value for text in (*app.markdown, *app.caption, *app.warning, *app.info)]
    return " ".join(texts).replace("\u2060\\", "")


def labelled(widgets, start):
    return next(widget for widget in widgets if widget.label.startswith(start))


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_every_part_shows_for_each_type_of_outcome(outcome):
    app = opened(outcome, without("noise"))
    labelled(app.selectbox, "Split").select("smoker")
    labelled(app.selectbox, "Change").select("marker").run()
    labelled(app.number_input, "From 1 to").set_value(-1.0).run()
    for expected in ("precedent", "What joins them", "adds up to", "not the effect", "Entering"):
        assert expected in said(app)


def test_no_precedent_shows_no_figure():
    app = opened("class", PATIENT | {"age": 547.0})
    assert "No estimate is given" in said(app)
    assert "nothing to show here" in said(app)
    assert [tab.label for tab in app.tabs] == [tab.label for tab in opened("class", PATIENT).tabs]
    assert not app.get("html")


def test_a_cohort_with_no_outcome_speaks_of_no_estimate():
    text = said(opened("none", PATIENT, "gower"))
    assert "Good precedent" in text
    assert "estimate" not in text


def test_a_rule_that_cannot_apply_or_leaves_nobody_says_so():
    app = opened("class", without("stage") | {"marker": 1.00005})
    labelled(app.multiselect, "Must match").select("stage").select("marker").run()
    assert "Not applied: the patient has no value for stage" in said(app)
    labelled(app.number_input, "marker").set_value(0.0).run()
    assert "No stored case can be counted" in said(app)


def test_a_horizon_beyond_the_follow_up_leaves_nothing_to_add_up():
    app = opened("time", PATIENT)
    labelled(app.number_input, "By months").set_value(999.0).run()
    assert "nothing to add up" in said(app)


def test_the_about_page_states_the_intended_use():
    app = AppTest.from_file("../../pages/about.py", default_timeout=120).run()
    assert "research software, and it is not for time-critical decisions" in said(app)
