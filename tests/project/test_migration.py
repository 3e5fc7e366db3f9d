from casekin.project import migration
from casekin.project.migration import migrated


def stored(tag, number, **fields):
    return {"object": tag, "number": number, "fields": fields}


def test_a_span_of_the_first_format_becomes_a_derivation():
    column = migrated(stored("column", 0, name="age", unit="days", span=["born", "seen"]), {})
    assert column["fields"]["derivation"]["fields"] == {
        "start": "born",
        "ends": ["seen"],
        "unit": "days",
    }


def test_a_state_of_the_current_format_is_left_alone():
    column = stored("column", 0, unit="days", span=["born", "seen"])
    assert "span" in migrated(column, {"format": 3})["fields"]


def test_an_object_outlives_the_field_in_which_it_was_stored(monkeypatch):
    monkeypatch.setitem(migration._STEPS, "old", [(3, lambda node: node["fields"].pop("gone"))])
    old = stored("old", 0, gone=stored("x", 1), kept={"same": 1}, again={"same": 1})
    assert migrated(old, {})["fields"] == {"kept": stored("x", 1), "again": {"same": 1}}
