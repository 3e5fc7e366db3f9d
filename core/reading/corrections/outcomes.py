"""More outcomes, endpoints and the treatment on the Cases page: each a change of draft."""

from collections.abc import Iterable
from dataclasses import replace

from casekin.cases.schema import Role
from casekin.cases.treatment_design import Treatment
from casekin.errors import CasekinError
from casekin.protocol.forms import StatedOutcome
from casekin.reading.corrections.scans import tables_of
from casekin.reading.draft import Draft, with_kind, with_role
from casekin.reading.endpoints import by_endpoint, widened
from casekin.reading.settled import stated_outcomes
from casekin.tables.text import tidy


def with_endpoints(draft: Draft, column: str) -> Draft:
    """Each value of ``column`` becomes an outcome, and each patient one case."""
    tables = tables_of(draft)
    protocol = replace(draft.protocol, patient=draft.cases.schema.with_role("patient"))
    protocol = by_endpoint(tables, protocol, column)
    wide = widened(tables, protocol.endpoints)
    return replace(draft, tables=wide).under(protocol)


def naming_endpoint(draft: Draft, value: str, label: str) -> Draft:
    schema = draft.cases.schema
    assert schema.endpoints is not None
    labels = {v: text for v, text in schema.endpoints.labels if v != value}
    labels |= {value: tidy(label)} if tidy(label) else {}
    endpoints = replace(schema.endpoints, labels=tuple(sorted(labels.items())))
    return draft.choosing(endpoints=endpoints, event_name="")


def with_also(draft: Draft, also: StatedOutcome) -> Draft:
    if also.status and not (name := tidy(also.name)):
        raise CasekinError("Give the event a name, such as recurrence.")
    also = replace(also, name=name) if also.status else also
    if not also.status and also.column in _main_columns(draft):
        raise CasekinError(f'"{also.column}" is part of the main outcome already.')
    return draft.choosing(also=(*stated_outcomes(draft.cases.schema), also))


def without_also(draft: Draft, gone: Iterable[StatedOutcome]) -> Draft:
    """Its columns are set aside, as they are not known beforehand either."""
    gone, protocol = list(gone), draft.protocol
    names = tuple(name for one in gone for name in one.columns)
    return draft.choosing(
        also=tuple(one for one in stated_outcomes(draft.cases.schema) if one not in gone),
        ignore=(*protocol.ignore, *names),
        match=tuple(name for name in protocol.match if name not in names),
    )


def with_treatment(draft: Draft, column: str | None) -> Draft:
    """What was the treatment until now, and what came after it, is set aside."""
    protocol, before = draft.protocol, draft.cases.schema.treatment
    for name in (before.column, *before.later) if before else ():
        protocol = with_role(protocol, draft.cases.schema, name, "shown")
    if column and draft.cases.schema.by_name[column].kind != "category":
        protocol = with_kind(protocol, column, None)
    protocol = replace(protocol, treated_at="")
    return draft.under(protocol.with_treatment(Treatment(column) if column else None))


def stating(draft: Draft, treatment: Treatment) -> Draft:
    """A column that is no longer said to come after the treatment is matched on again."""
    protocol, schema = draft.protocol, draft.cases.schema
    assert schema.treatment is not None
    for name in set(schema.treatment.later).difference(treatment.later):
        protocol = with_role(protocol, schema, name, "feature")
    return draft.under(protocol.with_treatment(treatment))


def with_use(draft: Draft, name: str, role: Role) -> Draft:
    """As ``with_role``, for a column that may have one of the uses here."""
    schema = draft.cases.schema
    if own_uses := {key: "" for key, column in vars(schema.design).items() if column == name}:
        draft = draft.choosing(**own_uses)
    if role == "treatment":
        return with_treatment(draft, name)
    if schema.treatment and name == schema.treatment.column:
        draft = with_treatment(draft, None)
    elif schema.treatment and name in schema.treatment.later:
        later = tuple(other for other in schema.treatment.later if other != name)
        draft = stating(draft, replace(schema.treatment, later=later))
    if own := [one for one in stated_outcomes(schema) if name in one.columns]:
        draft = without_also(draft, own)
    if draft.cases.schema.by_name[name].role == "outcome" and name not in _main_columns(draft):
        raise CasekinError(f'"{name}" is the outcome of an endpoint, and can have no other use.')
    return draft.under(with_role(draft.protocol, draft.cases.schema, name, role))


def _main_columns(draft: Draft) -> set[str]:
    schema = draft.cases.schema
    own = schema.outcome.columns if schema.outcome else ()
    return {name for column in own for name in (column, *schema.sources_of(column))}
