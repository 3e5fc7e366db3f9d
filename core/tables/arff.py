"""WEKA's ARFF, dense or sparse."""

import re

import arff

from casekin.errors import CasekinError
from casekin.notices import Notice
from casekin.tables.frames import cells_of
from casekin.tables.limits import IN_ARRAY, SizeTally
from casekin.tables.table import Declared, Table, table_of
from casekin.tables.text import counted

_ATTRIBUTE = re.compile(r"^[ \t]*@attribute\s", re.IGNORECASE | re.MULTILINE)
# The library lacks dates, and cuts a decimal that is declared an integer.
_TYPES = re.compile(
    r"""^([ \t]*@attribute\s+(?:'[^'\n]*'|"[^"\n]*"|\S+)\s+)(?:(date)\b.*|integer\b.*)$""",
    re.IGNORECASE | re.MULTILINE,
)
_WEIGHT = re.compile(
    r"(?m)^(?![ \t]*[@%])(.*[^\s,])[, \t]+\{\s*[\d.]+(?:[eE][-+]?\d+)?\s*\}[ \t]*$"
)
_CAUSES = {
    arff.BadNominalValue: "a value is not among those declared for its attribute",
    arff.BadNumericalValue: "a value is not a number",
    arff.BadDataFormat: "the row has the wrong number of values, or the file is cut off",
    arff.BadAttributeName: "two attributes have the same name",
    arff.BadAttributeType: "the attribute's type is unknown",
}


def read_arff(name: str, text: str) -> Table:
    width = len(_ATTRIBUTE.findall(text))
    # Sparse rows are filled up: in a list, in its transpose, and in the column.
    SizeTally(name, len(text), 2 * IN_ARRAY).add_table(max(0, text.count("\n") - width), width)
    text = _TYPES.sub(lambda found: found[1] + ("string" if found[2] else "numeric"), text)
    text, weighted = _WEIGHT.subn(r"\1", text)
    try:
        content = arff.loads(re.sub(r"(?im)^[ \t]*(@\w+)\t", r"\1 ", text))
    except (arff.ArffException, ValueError, IndexError) as error:
        cause = _CAUSES.get(type(error), "this is not valid ARFF, or the file is cut off")
        line = getattr(error, "line", -1)
        place = f"{name}, line {line}" if line > 0 else name
        raise CasekinError(f"{place}: {cause}. Correct it, or export the file again.") from None
    names, types = zip(*content["attributes"], strict=True) if width else ((), ())
    rows = content["data"]
    columns = [cells_of(cells) for cells in (zip(*rows, strict=True) if rows else [()] * width)]
    declared = [Declared("category" if isinstance(kind, list) else "") for kind in types]
    table = table_of(name, names, columns, declared)
    note = Notice(
        "weights-unused",
        f"The weights of {counted(weighted, 'row')} were not used: each case counts once.",
    )
    return table.noting(note) if weighted else table
