"""``POST /v1/answer``."""

from dataclasses import replace

import pandas as pd

from casekin.answer.answer import Answer
from casekin.answer.basis import Basis
from casekin.answer.question import Question
from casekin.errors import CasekinError
from casekin.project.history import result_details
from casekin.reading.entering_records import read_patient_with
from casekin.reading.queries import Patient
from casekin.retrieval.asking import as_entered
from casekin.service.bodies import AnswerRequest


def answer_to(basis: Basis, asked: AnswerRequest) -> Answer:
    """As for a script, a rule that cannot be applied is an error: nobody may read the notices."""
    question = Question.of(basis.cases, asked.k, asked.must_match, asked.horizon, asked.outcome)
    answer = Answer.to(basis, replace(question, patient=_patient(basis, asked)))
    for rule in question.rules:
        if rule not in answer.applied:
            raise CasekinError(
                f'The patient has no usable value for "{rule.column}", which must match. Fill it '
                "in, or drop that requirement."
            )
    return answer


def warm_up(basis: Basis) -> None:
    """The first answer loads the compiled kernels, which no caller should wait for."""
    for case in basis.cases.ids[:20]:
        try:
            patient = replace(as_entered(basis.cases, case), id="")
            result_details(Answer.to(basis, Question(patient)))
        except CasekinError:  # a case that is blank throughout
            continue
        return


def _patient(basis: Basis, asked: AnswerRequest) -> Patient | str:
    """With no folder, no path in a request is ever opened."""
    schema, records = basis.cases.schema, None
    if asked.records:
        if isinstance(asked.patient, str) or schema.timing is None:
            raise CasekinError('"records" are for a new patient, where the cases have records too.')
        records = pd.DataFrame([one.model_dump() for one in asked.records], dtype=object)
    if isinstance(asked.patient, str):
        return asked.patient
    return read_patient_with(schema, asked.patient, records, folder=None)
