"""What a request can hold beyond plain fields."""

import numpy as np
import pandas as pd
import pytest

import casekin
from casekin.examples.lesions import lesion_files
from casekin.service.answering import answer_to
from casekin.service.bodies import AnswerRequest, checked


def served(retriever, **body):
    return answer_to(retriever._basis, checked(AnswerRequest, body)).to_dict()


def test_timed_records_give_the_answer_that_they_give_in_python():
    rng = np.random.default_rng(0)
    cases = pd.DataFrame({"id": [f"P{n}" for n in range(30)], "age": rng.integers(30, 90, 30)})
    records = pd.DataFrame({"id": cases["id"].repeat(3), "time": ["1h", "9h", "20h"] * 30})
    records = records.assign(name="lactate", value=rng.lognormal(size=90).round(2))
    retriever = casekin.fit(casekin.read_cases(cases, id="id", records=records, at="24h"), "gower")
    own = [{"time": f"{hour}h", "name": "lactate", "value": hour / 4} for hour in (2, 18, 30)]
    direct = retriever.answer({"age": 61}, records=pd.DataFrame(own)).to_dict()
    assert served(retriever, patient={"age": 61}, records=own) == direct
    assert direct["neighbours"] != served(retriever, patient={"age": 61})["neighbours"]
    with pytest.raises(casekin.CasekinError, match=r"records\.0\.name"):
        served(retriever, patient={}, records=[{"time": 1}])


def test_a_path_in_a_request_is_not_opened(tmp_path):
    table, *scans = lesion_files(8)
    for file in (table, *scans):
        (tmp_path / file.name).parent.mkdir(exist_ok=True)
        (tmp_path / file.name).write_bytes(file.data)
    frame = pd.read_csv(tmp_path / table.name)
    column = next(name for name in frame if frame[name][0] in {scan.name for scan in scans})
    retriever = casekin.fit(casekin.read_cases(tmp_path / table.name, image=column), "gower")
    patient = {column: str(tmp_path / frame[column][0])}
    assert len(retriever.answer(patient).neighbours)
    with pytest.raises(casekin.CasekinError, match="blank in every field"):
        served(retriever, patient=patient)
