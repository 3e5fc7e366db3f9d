import re
from pathlib import Path

import pytest
from streamlit.testing.v1 import AppTest

from casekin.distances.recipe import Recipe
from tests.cohorts import clinic_frame
from tests.tables.test_formats import ROWS, workbook

APP = Path(__file__).resolve().parents[2] / "app.py"
LABS = b"""id;class;bili;sex;seen;left
A;ill;1,4;M;04/03/2021;19.03.2021
B;well;<0,3;m;05/03/2021;20.03.2021
C;ill;2;F;;
"""


@pytest.fixture
def app():
    return AppTest.from_file(APP, default_timeout=120).run()


def upload(app, name, data):
    app.file_uploader[0].set_value([(name, data, "application/octet-stream")]).run()
    assert not app.exception


def widget(widgets, label):
    return next(found for found in widgets if found.label == label)


def press(app, label):
    widget(app.button, label).click().run()
    assert not app.exception


def open_tab(app, label):
    app.session_state["cases-tab"] = label
    assert not app.run().exception


def text(app):
    shown = [*app.markdown, *app.success, *app.info, *app.warning, *app.error, *app.caption]
    said = " ".join(element.value for element in shown).replace("\u2060\\", "")
    assert not re.search(r"--[a-z]", said), "a page names a flag"
    return said


def test_an_example_opens_and_every_tab_shows(app):
    press(app, "Breast cancer (Wisconsin)")
    assert "569 cases · 30 features in 3 views" in text(app)
    assert '357 are "benign", 212 are "malignant"' in text(app)
    for tab, sign in [
        ("Levels", "give a value a label"),
        ("Browse the cases", "569 of 569"),
        ("How it was read", "Nothing had to be interpreted"),
        ("Views and new columns", "worst: 10 features"),
    ]:
        open_tab(app, tab)
        assert sign in text(app)


def test_the_event_is_named_and_read_back_and_a_giveaway_is_set_aside(app):
    frame = clinic_frame(outcome="time")
    died = frame["status"] == "died"
    upload(app, "cases.csv", frame.assign(cause=died.map({True: "x"})).to_csv(index=False).encode())
    widget(app.toggle, "Time to an event").set_value(True).run()
    for label, value in [
        ("Follow-up time", "months"),
        ("Status column", "status"),
        ("The event is", "died"),
    ]:
        widget(app.selectbox, label).select(value).run()
    assert f"{died.sum()} deaths (status = died) in 120 cases" in text(app)
    assert 'Whether "cause" is filled in gives the outcome away' in text(app)
    assert 'Shown but not matched on: "cause"' in text(app)
    press(app, "It was known beforehand: match on it")
    assert workspace_of(app).cases.schema.by_name["cause"].role == "feature"


def test_a_question_is_answered_and_an_interpretation_undone(app):
    upload(app, "labs.csv", LABS)
    assert "day first or month first?" in text(app)
    press(app, "Day first")
    open_tab(app, "How it was read")
    assert "was read as 04 March 2021" in text(app)
    assert '"m" was read as "M"' in text(app)
    [button for button in app.button if button.label == "Keep as typed"][-1].click()
    open_tab(app, "How it was read")
    assert '"m" was read as "M"' not in text(app)


def test_a_stay_is_counted_from_two_dates_and_columns_are_grouped(app):
    def enter(widgets, label, value):
        widget(getattr(app, widgets), label).set_value(value)
        open_tab(app, "Views and new columns")

    upload(app, "labs.csv", LABS)
    press(app, "Day first")
    open_tab(app, "Views and new columns")
    enter("selectbox", "From", "seen")
    enter("selectbox", "To", "left")
    enter("text_input", "Name of the new column", "stay")
    enter("button", "Add the column", True)
    assert "stay: days from seen to left" in text(app)
    enter("multiselect", "Columns to group", ["stay", "bili"])
    enter("text_input", "Name of the view", "ward")
    enter("button", "Group as a view", True)
    assert "ward: 2 features" in text(app)


def test_a_gene_matrix_is_turned_in_the_settings(app):
    upload(app, "genes.tsv", b"gene\tS1\tS2\nTP53\t1\t2\nEGFR\t3\t4\nKRAS\t5\t7\n")
    open_tab(app, "How it was read")
    widget(app.checkbox, "The cases are in columns, as in a gene matrix").check()
    open_tab(app, "How it was read")
    widget(app.button, "Read again").click()
    open_tab(app, "How it was read")
    assert "2 cases · 3 features" in text(app)


def test_a_bad_file_or_a_refused_correction_leaves_the_open_cases(app):
    upload(app, "labs.csv", b"id,site,age\nA,x,1\nB,x,2\n")
    upload(app, "scan.csv", b"%PDF-1.7")
    assert "a PDF document" in text(app)
    widget(app.selectbox, "Outcome").select("site").run()
    assert "Nothing was changed" in text(app)
    assert "labs.csv** · 2 cases" in text(app)


def test_several_sheets_and_duplicate_ids_each_have_a_way_on(app):
    upload(app, "sites.xlsx", workbook(North=ROWS, South=ROWS))
    widget(app.multiselect, "Sheets").select("South").run()
    press(app, "Open")
    assert "4 cases" in text(app)
    upload(app, "twice.csv", b"case_id,age\nA,1\nB,2\nA,3\n")
    press(app, "Number the cases by row")
    assert "twice.csv** · 3 cases" in text(app)


def workspace_of(app):
    return app.session_state["workspace"]


def choose(app, **boxes):
    for label, value in boxes.items():
        widget(app.selectbox, label).select(value).run()
        assert not app.exception


REGISTRY = b"""id,age,diagnosed,died,seen,status
A,50,2015-01-01,2016-01-01,,dead
B,60,2015-01-01,,2020-01-01,alive
C,70,2015-01-01,,2014-01-01,alive
D,80,2015-01-01,,2018-01-01,transplant
"""


def test_follow_up_is_counted_from_dates_and_switched_off_again(app):
    upload(app, "registry.csv", REGISTRY)
    widget(app.toggle, "Time to an event").set_value(True).run()
    choose(app, **{"Follow-up time": "died", "Counted from": "diagnosed"})
    choose(app, **{"Status column": "status", "The event is": "dead"})
    assert 'blank for 2 of 2 "alive"' in text(app) and not app.success
    choose(app, **{"Where that is blank": "seen"})
    assert "Nothing was changed" in text(app)
    press(app, "Read negative times as blank")
    widget(app.multiselect, "Rules the event out").select("transplant").run()
    assert "1 death (status = dead) in 3 cases. It was ruled out for 1, by transplant" in text(app)
    widget(app.toggle, "Time to an event").set_value(False).run()
    assert workspace_of(app).cases.schema.outcome is None


CODED = b"id,a,b,c\n" + b"".join(b"P%d,%d,%d,%d\n" % (n, n, 20 + n, n % 7) for n in range(20))
CODED += b"Q,999,999,999\n"


def test_a_missing_code_is_told_once_and_a_question_left_can_come_back(app):
    upload(app, "coded.csv", CODED)
    assert text(app).count("was read as not recorded") == 1
    assert workspace_of(app).cases.frame.iloc[-1, 1:].isna().all()
    press(app, "Leave as it is")
    assert "read as not recorded" not in text(app)
    press(app, "Ask again about 1 left as it was")
    press(app, "Leave as it is")
    upload(app, "coded.csv", CODED)
    press(app, "It is a value")
    assert (workspace_of(app).cases.frame.iloc[-1, 1:] == 999).all()


def test_a_name_keeps_the_distance_and_a_correction_says_that_it_drops_it(app):
    press(app, "Heart failure follow-up (synthetic)")
    work = workspace_of(app)
    work.learn(Recipe("gower")).wait()
    app.run()
    widget(app.text_input, "Call the event").set_value("death from any cause").run()
    assert work.matcher.cases.schema.outcome.name == "death from any cause"
    assert "has been dropped" not in text(app)
    widget(app.multiselect, "Also the event").select("transplant").run()
    assert work.matcher is None and "has been dropped" in text(app)


def test_the_rows_that_meet_a_condition_are_kept(app):
    rows = "".join(f"{20 + 7 * n % 60},{'fm'[n % 3 % 2]}\n" for n in range(60))
    upload(app, "ages.csv", f"age,sex\n{rows}".encode())
    open_tab(app, "Browse the cases")
    widget(app.selectbox, "Keep the cases in which").select("age")
    open_tab(app, "Browse the cases")
    widget(app.selectbox, "Sign").select(">=")
    widget(app.text_input, "Value").set_value("70")
    open_tab(app, "Browse the cases")
    press(app, "Keep 10 of 60 cases")
    assert 'Kept 10 of 60 rows: those in which "age" is at least 70' in text(app)
    press(app, "Bring the others back")
    assert "60 cases" in text(app)


def test_some_cases_are_kept_with_their_count_and_the_others_brought_back(app):
    upload(app, "registry.csv", REGISTRY)
    open_tab(app, "Browse the cases")
    widget(app.selectbox, "Keep the cases in which").select("status")
    open_tab(app, "Browse the cases")
    widget(app.pills, "is").set_value(["alive", "dead"])
    open_tab(app, "Browse the cases")
    press(app, "Keep 3 of 4 cases")
    assert 'Kept 3 of 4 rows: those in which "status" is alive or dead' in text(app)
    press(app, "Bring the others back")
    assert "4 cases" in text(app)
