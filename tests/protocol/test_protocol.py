import inspect
import json
import tomllib
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import casekin
from casekin import CasekinError, read_cases
from casekin.cli.main import main
from casekin.project.state import State, revision
from casekin.protocol.files import protocol_text, read_protocol
from casekin.protocol.protocol import OPTIONS, Protocol
from casekin.reading.draft import Draft
from casekin.reading.follow_up import FollowUp
from casekin.reading.settled import protocol_for_files
from casekin.ui.remedies import CONTROLS
from tests.cases.typed import file
from tests.cohorts import clinic_frame

TIMED = {"time": "months", "event": "status=died"}
DECISIONS = {
    "ignore": "NOISE",
    "essential": "age",
    "ordered": "stage=III<II<I",
    "only": "smoker=yes,no",
    "missing": "marker=0",
    "unit": {"marker": "mg/dL"},
    "label": "age=Age at entry",
    "levels": {"smoker": "no:never,yes:ever"},
    "reference": {"marker": "<1.5"},
    "views": {"lab": "mar*"},
    "categorical": "ward",
    "treatment": "arm=B",
    "years": {"waited": "born,seen"},
    "event_name": "death",
    "time_unit": "months",
    "accept": "wild-value",
    "also": "pain",
    "dates": "day-first",
}


def export(seed=0):
    random, frame = np.random.default_rng(seed), clinic_frame(80, outcome="time", seed=seed)
    days = pd.to_timedelta(random.integers(0, 900, 80), "D")
    return frame.assign(
        ward=random.integers(1, 4, 80),
        arm=random.choice(["A", "B"], 80),
        pain=random.integers(0, 100, 80),
        born=(pd.Timestamp("1960-01-01") + days).strftime("%d/%m/%Y"),
        seen="23/04/2020",
        bp=[f"{top}/80" for top in random.integers(100, 160, 80)],
    )


def written(cases, folder):
    (path := folder / "p.toml").write_text(protocol_text(protocol_for_files(cases)))
    return path


def run(capsys, *arguments):
    with pytest.raises(SystemExit) as stopped:
        main(list(map(str, arguments)))
    return stopped.value.code, *capsys.readouterr()


def test_each_declared_option_is_a_flag_an_argument_and_a_control(capsys):
    flags, arguments = run(capsys, "inspect", "--help")[1], inspect.signature(read_cases).parameters
    for name, declared in OPTIONS.items():
        if declared.flag:
            assert f"--{declared.flag} " in flags and name in arguments and CONTROLS[declared.flag]


@pytest.mark.parametrize("seed", range(6))
def test_a_written_protocol_reads_the_next_file_as_the_options_would(seed, tmp_path):
    random = np.random.default_rng(seed)
    options = TIMED | {k: v for k, v in DECISIONS.items() if not seed or random.random() < 0.5}
    path = written(read_cases(export(), **options), tmp_path)
    by_options, by_file = read_cases(export(1), **options), read_cases(export(1), protocol=path)
    assert (by_file.schema, by_file.fingerprint) == (by_options.schema, by_options.fingerprint)
    assert protocol_for_files(by_file) == read_protocol(path)
    assert "C00" not in path.read_text()


def test_a_project_gives_the_protocol_of_its_file(tmp_path, capsys):
    export().to_csv(table := tmp_path / "jan.csv", index=False, sep=";")
    options = "--time months --event status=died --ignore noise --separator ; --essential age"
    casekin.fit(
        read_cases(table, **TIMED, ignore="noise", separator=";", essential="age"), "gower"
    ).save(tmp_path / "p.casekin")
    assert run(capsys, "protocol", table, *options.split(), "--out", tmp_path / "a.toml")[0] == 0
    assert run(capsys, "protocol", tmp_path / "p.casekin", "--out", tmp_path / "b.toml")[0] == 0
    one, other = (tomllib.loads((tmp_path / name).read_text()) for name in ("a.toml", "b.toml"))
    assert one == other and (one["separator"], one["essential"]) == (";", ["age"])
    out = run(
        capsys, "inspect", table, "--protocol", tmp_path / "b.toml", "--match", "noise", "--json"
    )[1]
    roles = {column["name"]: column["role"] for column in json.loads(out)["columns"]}
    assert (roles["noise"], roles["status"], roles["born"]) == ("feature", "outcome", "shown")


def test_another_outcome_overrides_the_protocol_and_the_first_is_not_matched_on(tmp_path):
    path = written(read_cases(export(), **TIMED), tmp_path)
    schema = read_cases(export(), protocol=path, outcome="pain").schema
    assert schema.outcome.column == "pain"
    assert {schema.by_name[name].role for name in ("months", "status")} == {"shown"}


def test_a_column_that_has_gone_or_changed_its_kind_is_named(tmp_path):
    path = written(read_cases(export(), **TIMED, label="marker=M"), tmp_path)
    renamed = export().rename(columns={"marker": "mark"})
    with pytest.raises(CasekinError, match=r'lacks "marker".*has "mark"'):
        read_cases(renamed, protocol=path)
    accepted = read_cases(renamed, protocol=path, accept="columns-changed")
    assert accepted.schema.by_name["mark"].role == "shown"
    with pytest.raises(CasekinError, match='"smoker" held categories and now holds numbers'):
        read_cases(export().assign(smoker=np.arange(80) % 2), protocol=path)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("outcome = ", "not valid TOML"),
        ('outcom = "x"', 'Did you mean "outcome"'),
        ('header = "top"', "header"),
        ("transpose = 3", "transpose"),
        ("event = 3", "event"),
        ("[endpoints]\nkey = 1", "endpoints"),
        ('outcome = ["a", "b"]', "outcome"),
    ],
)
def test_a_faulty_protocol_is_refused_with_its_cause(text, cause):
    with pytest.raises(CasekinError, match=f"p.toml.*{cause}"):
        read_protocol(file(text, "p.toml"))


def test_a_protocol_never_lists_patients():
    cases = read_cases(export(), only="case_id=C0001,C0002,C0003")
    with pytest.raises(CasekinError, match="names no patient"):
        protocol_text(protocol_for_files(cases))


def test_essential_columns_and_the_followed_class_reach_the_schema():
    frame = export().drop(columns="months")
    assert read_cases(frame).schema.essential is None
    assert read_cases(frame, essential="").schema.essential == ()
    schema = read_cases(frame, outcome="status", essential="BP,age", follow="Died").schema
    assert schema.essential == ("age", "bp diastolic", "bp systolic")
    assert schema.outcome.follow == "died"
    with pytest.raises(CasekinError, match='no class "gone"'):
        read_cases(frame, outcome="status", follow="gone")


def test_another_layout_keeps_the_decisions_that_still_apply():
    text = "a,b,y,z\n" + "".join(f"{n},{n % 7},{n % 2},{n % 5}\n" for n in range(30))
    draft = Draft.of_files([file(text)], Protocol(outcome="y", ignore=("z",), missing={"": ("6",)}))
    same = draft.read_again(replace(draft.protocol, all_rows=True))
    assert same.cases.fingerprint == draft.cases.fingerprint
    other = draft.read_again(replace(draft.protocol, header=0))
    assert other.cases.schema.outcome is None and other.protocol.missing == {"": ("6",)}
    (told,) = (note.text for note in other.notes if note.code == "decisions-dropped")
    assert '"outcome"' in told and '"ignore"' in told


def test_the_history_names_the_decision_that_changed():
    draft = Draft.of_cases(read_cases(export(), **TIMED))
    changed = draft.choosing(label={"age": "Age"}, ignore=(*draft.protocol.ignore, "noise"))
    assert revision(State(draft.cases), changed.cases).details["changed"] == "ignore, label"


def test_a_follow_up_from_dates_leaves_no_column_when_it_is_switched_off():
    draft = Draft.of_cases(read_cases(export(), dates="day-first"))
    chosen = FollowUp(("seen",), "born", "status", ("died",))
    off = draft.with_follow_up(chosen).with_outcome(None)
    assert off.cases.schema.by_name.keys() == draft.cases.schema.by_name.keys()
    assert off.with_follow_up(chosen).cases.schema.outcome.column == "follow-up"
