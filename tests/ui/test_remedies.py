"""Only the command line names flags. Everything below it gives a remedy as data."""

import ast
import re
from pathlib import Path

from casekin.errors import CasekinError
from casekin.notices import Remedy
from casekin.ui.remedies import CONTROLS, told

ROOT = Path(__file__).resolve().parents[2]
FOR_COMMANDS = ("score_files.py", "files.py")  # they quote a whole command, to one who typed one
ONLY_FOR_SERVE = {"port", "dashboard"}
SOURCES = [
    path
    for path in [ROOT / "app.py", *ROOT.glob("pages/*.py"), *ROOT.glob("core/**/*.py")]
    if "cli" not in path.relative_to(ROOT).parts and path.name not in FOR_COMMANDS
]
NODES = [(path.name, node) for path in SOURCES for node in ast.walk(ast.parse(path.read_bytes()))]
FLAG = re.compile(r"(?<![\w`-])(?<!var\()--[a-z][a-z-]+(?![a-z-]*:)")


def test_no_text_that_a_page_may_show_holds_a_flag():
    docstrings = {id(node.value) for _, node in NODES if isinstance(node, ast.Expr)}
    texts = [
        (name, node.value)
        for name, node in NODES
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
        if id(node) not in docstrings
    ]
    assert [(name, text) for name, text in texts if FLAG.search(text)] == []


def test_every_remedy_has_a_control():
    options = {
        argument.value
        for _, node in NODES
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name)
        for argument in node.args[:1] * (node.func.id == "Remedy")
        if isinstance(argument, ast.Constant) and argument.value
    }
    assert len(options) > 20 and options - CONTROLS.keys() == ONLY_FOR_SERVE


def test_each_surface_words_a_remedy_its_own_way():
    error = CasekinError("Too odd.", Remedy("id", "COL"))
    assert str(error) == "Too odd. (See --id COL.)"
    assert told(error) == "Too odd. (See Columns, on the Cases page.)"
