import io
from dataclasses import replace

import pandas as pd
import pytest

import casekin
from casekin.cli.main import main
from casekin.examples.lesions import lesion_files
from tests.scans.files import written


@pytest.fixture(scope="session")
def files():
    """A table of 48 synthetic cases, and their scans and masks."""
    table, *scans = lesion_files(48)
    return [replace(table, name="cases.csv"), *scans]


@pytest.fixture(scope="session")
def folder(files, tmp_path_factory):
    return written(tmp_path_factory.mktemp("lesions"), files).parent


@pytest.fixture
def table(files):
    return pd.read_csv(io.BytesIO(files[0].data))


@pytest.fixture(scope="session")
def read():
    views = {
        "id": "case_id",
        "outcome": "biopsy",
        "image": "scan",
        "mask": "outline",
        "text": "note",
    }
    return lambda source, **options: casekin.read_cases(source, **views | options)


@pytest.fixture(scope="session")
def cases(read, folder):
    """The first 40; the rest are new patients."""
    frame = pd.read_csv(folder / "cases.csv")
    frame[:40].to_csv(folder / "stored.csv", index=False)
    frame[40:].to_csv(folder / "new.csv", index=False)
    return read(folder / "stored.csv")


@pytest.fixture(scope="session")
def retriever(cases):
    return casekin.fit(cases, trees=20)


@pytest.fixture
def run(capsys):
    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as ended:
            main(list(map(str, arguments)))
        printed = capsys.readouterr()
        assert ended.value.code == status, printed.err
        return printed.err if status else printed.out

    return run
