"""Answers to put under test."""

from casekin import Answer
from casekin.answer.basis import Basis
from casekin.answer.question import Question
from casekin.reading.queries import read_patient
from tests.evidence.asked import PATIENT


def answered(matcher, calibration, fields=PATIENT, validation=None, **settings):
    patient = fields if isinstance(fields, str) else read_patient(matcher.cases.schema, fields)
    return Answer.to(Basis(matcher, (calibration,), validation), Question(patient, **settings))


def notices(answer):
    return {notice.code: notice.text for notice in answer.notices}
