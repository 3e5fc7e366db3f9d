"""Reads a hierarchy: an OBO file, a table of parents, or OMOP's ``concept_ancestor``."""

import io
import re
from dataclasses import replace
from pathlib import Path
from weakref import WeakValueDictionary

from casekin.cases.cells import Cells
from casekin.cases.codes.hierarchy import Hierarchy
from casekin.errors import CasekinError
from casekin.notices import Remedy
from casekin.tables.reading import read_tables
from casekin.tables.table import Layout, Table
from casekin.tables.text import BLANK_MARKS, fold_name, quoted
from casekin.tables.unpacking import decode, unpack
from casekin.tables.upload import Upload

_OBO = re.compile(rb"^(format-version:|\[Term\])", re.MULTILINE)
_CODE = ("code", "child", "id", "term", "descendant concept id", "concept id")
_PARENT = ("parent", "parent code", "parent id", "is a", "ancestor concept id")
_NAME = ("name", "label", "title", "description", "concept name")
_HEADINGS = frozenset((*_CODE, *_PARENT, *_NAME))

UPLOADED: WeakValueDictionary[str, Hierarchy] = WeakValueDictionary()
"""Those that a page holds, by the name that its protocol has for each."""


def uploaded_hierarchy(file: Upload) -> Hierarchy:
    """A protocol can name it by its ``file`` for as long as anything holds it."""
    read = read_hierarchy(file)
    name = f"{file.name} ({read.digest})"
    return UPLOADED.setdefault(name, replace(read, file=name))


def not_found(file: str) -> CasekinError:
    return CasekinError(
        f'The hierarchy "{file}" was not found. Give icd9, icd10, atc or none, or a file: an OBO '
        "ontology, or a table of code, parent and name.",
        Remedy("hierarchy"),
    )


def read_hierarchy(source: Path | Upload) -> Hierarchy:
    name = str(source) if isinstance(source, Path) else source.name
    files = unpack(source)
    if _OBO.search(files[0].data[:100_000]) or files[0].name.lower().endswith(".obo"):
        return _from_obo(name, decode(files[0], None)[0])
    return _from_table(name, read_tables(files[:1], Layout(expected=_HEADINGS))[0])


def _from_obo(name: str, text: str) -> Hierarchy:
    from obonet.read import get_sections

    spaced = re.sub(r"(?m)^\[", "\n[", text)  # the reader takes an empty line to end a term
    try:
        terms = get_sections(iter(io.StringIO(spaced, newline=None)))[1]
    except ValueError as error:
        raise _malformed(name, " ".join(str(error).split())[:200]) from None
    if not terms or not all(term.get("id") for term in terms):
        raise _malformed(name, "A [Term] has no id" if terms else "It has no [Term]")
    former = {old: term["id"] for term in terms for old in term.get("alt_id", ())}
    former |= {term["id"]: term["replaced_by"][0] for term in terms if term.get("replaced_by")}
    links = [(term["id"], parent) for term in terms for parent in term.get("is_a", ())]
    names = {term["id"]: term.get("name", "") for term in terms if term["id"] not in former}
    return Hierarchy.of(name, links, names, former)


def _malformed(name: str, cause: str) -> CasekinError:
    return CasekinError(
        f"{name} is not a well-formed OBO ontology. {cause}. Correct it, or download it again.",
        Remedy("hierarchy"),
    )


def _from_table(name: str, table: Table) -> Hierarchy:
    headings = {fold_name(heading): heading for heading in table.columns}

    def column(known_as: tuple[str, ...]) -> list[str]:
        for heading in filter(None, map(headings.get, known_as)):
            cells = Cells(table.columns[heading])
            texts = ["" if text in BLANK_MARKS else text for text in cells.texts]
            return [texts[place] for place in cells.places]
        return []

    codes, parents = column(_CODE), column(_PARENT)
    if not (codes and parents):
        raise CasekinError(
            f'{name} is no hierarchy: it needs the columns "code" and "parent", and may have '
            f'"name". It has {quoted(table.columns)}. Give such a table, or an OBO file.',
            Remedy("hierarchy"),
        )
    links = [(code, parent) for code, parent in zip(codes, parents, strict=True)]
    # OMOP lists every ancestor of a concept, and the concept as its own.
    if steps := column(("min levels of separation",)):
        links = [link for link, step in zip(links, steps, strict=True) if step == "1"]
    if "ancestor concept id" in headings:
        links = [(code, parent) for code, parent in links if code != parent]
    names = dict.fromkeys(codes, "") | {
        code: title for code, title in zip(codes, column(_NAME), strict=False) if title
    }
    names.pop("", None)
    return Hierarchy.of(name, filter(all, links), names)
