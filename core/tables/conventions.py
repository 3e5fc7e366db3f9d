"""What the makers of a table mean by its columns."""

from dataclasses import replace

from casekin.errors import CasekinError
from casekin.tables.cbioportal import with_survival_columns
from casekin.tables.redcap import is_dictionary, with_redcap
from casekin.tables.table import Declared, Table


def with_conventions(tables: list[Table]) -> list[Table]:
    """The tables with what their makers' conventions declare. A dictionary is used up."""
    dictionaries = [table for table in tables if is_dictionary(list(table.columns))]
    tables = [table for table in tables if table not in dictionaries]
    if dictionaries and not tables:
        raise CasekinError(
            f"{dictionaries[0].name} is a REDCap data dictionary, which holds no cases. "
            "Open it together with the export of the records."
        )
    return [_pyradiomics(with_survival_columns(with_redcap(one, dictionaries))) for one in tables]


def _pyradiomics(table: Table) -> Table:
    """The diagnostics describe the software and the scan, not the patient."""
    if "diagnostics_Versions_PyRadiomics" not in table.columns:
        return table
    aside = [n for n in table.columns if n.startswith("diagnostics_") or n in ("Image", "Mask")]
    return replace(
        table, declared={**table.declared, **dict.fromkeys(aside, Declared("", "shown"))}
    )
