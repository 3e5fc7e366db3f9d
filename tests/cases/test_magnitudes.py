"""Numbers too large or too small for the arithmetic on them."""

import pytest

from casekin import CasekinError
from casekin.reading.further import read_further_cases
from tests.cases.typed import file, one_column, said, values

USUAL = [number + 0.5 for number in range(30)]


@pytest.mark.parametrize("huge", ["1e160", "-1.797e308", "8,99E+307", "9" * 200])
def test_a_number_that_cannot_be_squared_is_blank_and_said(huge):
    cases = one_column(huge, *USUAL, outcome="x")
    assert values(cases) == [None, *USUAL] and "too large for a measurement" in said(cases)


def test_an_outcome_out_of_scale_is_refused_by_its_case():
    with pytest.raises(CasekinError, match=r'case "P0" is 1e\+25, and the limit is 1e\+15'):
        one_column(1e25, *USUAL, outcome="x")
    with pytest.raises(CasekinError, match="below 1e-15 for every case"):
        one_column(*(number * 1e-30 for number in USUAL), outcome="x")
    schema = one_column(*USUAL, outcome="x").schema
    with pytest.raises(CasekinError, match='case "Q" is'):
        read_further_cases(schema, file("id,x,age\nQ,1e25,50\n"))


def test_a_feature_may_be_of_any_scale():
    assert values(one_column(1e100, 2e100, 1e-100)) == [1e100, 2e100, 1e-100]
