import pytest

from casekin.cli.main import main
from casekin.distances.recipe import Recipe
from casekin.project.workspace import Workspace
from tests.cohorts import clinic_cases


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("CASEKIN_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def command(capsys):
    """``command(*arguments)`` gives the exit status, the output and the notes."""

    def command(*arguments):
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        return ended.value.code, *capsys.readouterr()

    return command


@pytest.fixture
def learned():
    """``learned(cases, distance)`` gives a workspace whose project is saved."""

    def learned(cases=None, distance="forest", browser="first", user=""):
        work = Workspace(browser, user)
        work.open_cases(clinic_cases(40) if cases is None else cases)
        job = work.learn(Recipe(distance, trees=30, pairs=300))
        job.wait()
        assert job.error is None
        return work

    return learned
