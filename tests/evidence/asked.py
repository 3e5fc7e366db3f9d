"""Learned cohorts that the tests of the evidence share, and patients to put to them."""

from functools import cache

from casekin.cases.queries import read_patient
from casekin.distances.recipe import Recipe
from casekin.evidence.calibration import calibrate
from casekin.evidence.question import Question
from casekin.retrieval.asking import ask
from casekin.retrieval.matcher import learn
from tests.cohorts import clinic_cases

PATIENT = {"age": 62.0, "marker": 1.0, "noise": 0.1, "smoker": "yes", "stage": "II"}
OUTCOMES = ("class", "number", "time")


def prepared(cases, distance="gower", trees=100, **recipe):
    matcher = learn(cases, Recipe(distance, trees=trees, **recipe))
    return matcher, calibrate(matcher)


@cache
def learned(outcome="class", distance="forest", count=300):
    return prepared(clinic_cases(count, outcome=outcome), distance)


def question(matcher, calibration, fields=PATIENT, **options):
    patient = fields if isinstance(fields, str) else read_patient(matcher.cases.schema, fields)
    return Question(matcher, calibration, ask(matcher, patient), **options)


def without(name):
    return {field: value for field, value in PATIENT.items() if field != name}


def nearest(asked, k=10):
    return asked.matcher.search(asked.query, k, allowed=asked.allowed)[0]
