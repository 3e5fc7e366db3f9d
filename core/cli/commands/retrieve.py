"""``casekin retrieve``: the most similar cases, and what happened to them."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from casekin.cli.case_options import CaseOptions
from casekin.cli.options import CasesArgument, JsonOption, expand_groups
from casekin.cli.output import print_json, print_notes, print_table, progress_bar, writing
from casekin.cli.recipe_options import RecipeOptions
from casekin.cli.sources import open_calibrated
from casekin.errors import CasekinError

if TYPE_CHECKING:
    from casekin.evidence.answers import Answer

_QUERY = "New patients, one a row. Repeat it for one file per view."
_MUST_MATCH = "Such as sex,age:10 for the same sex and an age within 10."
_COMPETING = "Statuses that rule the event out; gives cumulative incidence."


@dataclass(frozen=True)
class Question:
    query: Annotated[list[Path] | None, Option(metavar="FILE", help=_QUERY)] = None
    case: Annotated[str | None, Option(metavar="ID", help="A stored case.")] = None
    k: Annotated[int, Option("-k", metavar="N", help="How many cases to list.")] = 10
    must_match: Annotated[str | None, Option(metavar="A,B:N", help=_MUST_MATCH)] = None
    horizon: Annotated[
        float | None, Option(metavar="TIME", help="When to read a survival curve.")
    ] = None
    competing: Annotated[str | None, Option(metavar="A,B", help=_COMPETING)] = None


def register(app: typer.Typer) -> None:
    app.command("retrieve")(expand_groups(retrieve))


def retrieve(
    cases: CasesArgument,
    question: Question,
    reading: CaseOptions,
    recipe: RecipeOptions,
    report: Annotated[
        Path | None, Option(metavar="FILE.html", help="Write a printable report on one patient.")
    ] = None,
    report_ids: Annotated[bool, Option(help="Whether the report shows ids.")] = True,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Search on this Dask cluster.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """List the cases most like each patient, and say what happened to them."""
    from casekin.cases.queries import read_patients
    from casekin.distances.recipe import check_count
    from casekin.evidence.answers import answer
    from casekin.evidence.filters import allowed_by, parse_rules
    from casekin.retrieval.asking import ask, ask_many, refusing_blanks

    if (question.case is None) == (not question.query):
        raise CasekinError("Name the patient with either --query FILE or --case ID.")
    check_count("k", question.k, 1, 10**9)
    matcher, calibration = open_calibrated(cases, reading, recipe)
    print_notes(matcher.cases.warnings)
    if question.case is not None:
        queries = ask(matcher, question.case)
    else:
        patients = read_patients(matcher.cases.schema, question.query or [])
        queries = refusing_blanks(matcher, ask_many(matcher, patients))
    rules = parse_rules(matcher.cases.schema, question.must_match or ())
    asked: dict[str, Any] = {
        "rules": rules,
        "horizon": question.horizon,
        "competing": tuple(filter(None, map(str.strip, (question.competing or "").split(",")))),
    }

    if report is not None:
        from casekin.report.patient import patient_report

        if len(queries) != 1:
            raise CasekinError(f"A report is about one patient, and the query has {len(queries)}.")
        near = matcher.search(queries, question.k, allowed=allowed_by(matcher, queries, rules))[0]
        page = patient_report(matcher, calibration, queries, near, ids=report_ids, **asked)
        with writing(report, inputs=[*cases, *(question.query or [])]) as file:
            file.write(page.encode())

    asked |= {"calibration": calibration, "k": question.k}
    with progress_bar("Searching") as progress:
        if scheduler is None:
            answers = answer(matcher, queries, progress=progress, **asked)
        else:
            from casekin.evaluation.cluster import answer_on_cluster

            answers = answer_on_cluster(
                partial(answer, **asked), matcher, queries, scheduler, progress
            )

    if as_json:
        documents = [one.document for one in answers]
        print_json({"queries": documents, "warnings": list(matcher.cases.warnings)})
    else:
        for one in answers:
            _print_answer(one, len(matcher.encoding.names))


def _print_answer(answer: "Answer", features: int) -> None:
    print(f"Cases most like {answer.document['id']}")
    print_table(
        ["id", "distance", "outcome", "compared on"],
        [
            (n["id"], n["distance"], _outcome(n["outcome"]), f"{n['compared_on']} of {features}")
            for n in answer.document["neighbours"]
        ],
    )
    print("", *answer.summary, "", sep="\n", flush=True)
    print_notes(answer.document["warnings"])


def _outcome(outcome: Any) -> Any:
    if not isinstance(outcome, dict):
        return outcome
    return f"{'event at' if outcome['event'] else 'no event by'} {outcome['time']:g}"
