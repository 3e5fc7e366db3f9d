import json
from pathlib import Path

import pytest

from casekin.cli.main import main
from tests.cohorts import clinic_frame

FORMATS = Path(__file__).resolve().parents[3] / "shared" / "data" / "formats"


def run(capsys, *arguments):
    with pytest.raises(SystemExit) as stopped:
        main(["inspect", *map(str, arguments)])
    return stopped.value.code, *capsys.readouterr()


def test_json_holds_the_cases_as_they_were_understood(tmp_path, capsys):
    path = tmp_path / "labs.csv"
    path.write_text("id;bili;seen;pain\n007;1,4;19.03.2021;1\n008;999;;2\n")
    code, out, _ = run(capsys, path, "--json", "--missing", "999", "--categorical", "pain")
    document = json.loads(out)
    assert (code, document["rows"]) == (0, 2)
    assert document["preview"] == [
        {"id": "007", "bili": 1.4, "seen": "2021-03-19", "pain": "1"},
        {"id": "008", "bili": None, "seen": None, "pain": "2"},
    ]
    expected = {"name": "bili", "kind": "number", "role": "feature", "missing": 1}
    assert expected.items() <= document["columns"][1].items()
    assert any("decimal mark" in warning for warning in document["warnings"])


def test_the_guard_warns_until_the_column_is_ignored(tmp_path, capsys):
    frame = clinic_frame()
    frame.assign(copy=frame["outcome"]).to_csv(path := tmp_path / "cases.csv", index=False)
    _, out, err = run(capsys, path, "--outcome", "outcome")
    assert "Of 120 cases" in out
    assert '"copy" alone all but gives the outcome away' in err
    assert "copy" not in run(capsys, path, "--outcome", "outcome", "--ignore", "copy")[2]


def test_a_missing_file_exits_with_status_2(tmp_path, capsys):
    code, out, err = run(capsys, tmp_path / "none.csv", "--json")
    assert (code, out) == (2, "")
    assert "There is no file" in err


@pytest.mark.parametrize("text", ["1,2\n3,4\n5,7\n", "age\n50\n61\n", "sex\nm\nf\nm\n"])
def test_json_of_a_table_whose_columns_are_all_of_one_kind(tmp_path, capsys, text):
    (path := tmp_path / "plain.csv").write_text(text)
    code, out, _ = run(capsys, path, "--json")
    assert (code, len(json.loads(out)["preview"])) == (0, json.loads(out)["rows"])


@pytest.mark.skipif(not FORMATS.is_dir(), reason="the public files are not here")
def test_every_public_format_gives_json_or_a_refusal(capsys):
    codes = {path.name: run(capsys, path, "--json")[0] for path in sorted(FORMATS.iterdir())}
    assert set(codes.values()) <= {0, 2}
    assert codes["processed.cleveland.data"] == 0
