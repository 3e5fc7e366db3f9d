"""Where the dashboard keeps its files."""

import os
from pathlib import Path

import platformdirs


def data_folder() -> Path:
    named = os.environ.get("CASEKIN_HOME")
    return Path(named or platformdirs.user_data_dir("casekin", appauthor=False)).absolute()


def projects_folder() -> Path:
    return data_folder() / "projects"
