"""Files as a person would type them."""

from casekin import read_cases
from casekin.cases.display import plain
from casekin.tables import Upload


def file(text, name="cases.csv"):
    return Upload(name, text.encode() if isinstance(text, str) else text)


def read(text, name="cases.csv", **options):
    return read_cases(file(text, name), **options)


def one_column(*cells, **options):
    """Cases in which ``x`` holds ``cells``, beside an id and an age."""
    rows = [f"P{row}\t{cell}\t{40 + row}" for row, cell in enumerate(cells)]
    return read("\n".join(["id\tx\tage", *rows]), **options)


def values(cases, name="x"):
    return [plain(value) for value in cases.frame[name]]


def said(cases):
    return "\n".join(getattr(one, "text", one) for one in cases.warnings)
