import datetime as dt

import pandas as pd
import pytest
from babel.dates import format_date

from casekin import read_cases
from casekin.cases.dates import is_placeholder, period_of
from casekin.cases.values import parse_date

MARCH = dt.datetime(2018, 3, 1), dt.datetime(2018, 3, 31)
YEAR = dt.datetime(2018, 1, 1), dt.datetime(2018, 12, 31)


@pytest.mark.parametrize(
    "text",
    [
        "03/2018",
        "2018-03",
        "3.2018",
        "Mar 2018",
        "März 2018",
        "99/03/2018",
        "2018-03-XX",
        "20180399",
    ],
)
def test_a_date_without_its_day_is_that_month(text):
    assert period_of(text) == MARCH


@pytest.mark.parametrize("text", ["2018", "99/99/2018", "UN-UNK-2018", "2018-00-00", "20189999"])
def test_a_date_without_its_month_is_that_year(text):
    assert period_of(text) == YEAR


@pytest.mark.parametrize("text", ["13/2018", "2018-2019", "died 2018", "99/99/9999", "n/k", "18"])
def test_other_text_is_no_period(text):
    assert period_of(text) is None


@pytest.mark.parametrize("language", ["de", "fr", "es", "it", "nl", "pt", "sv", "da", "tr", "ru"])
@pytest.mark.parametrize("pattern", ["d MMMM y", "dd-MMM-y", "d. MMM y"])
def test_every_month_is_read_by_its_name(language, pattern):
    for month in range(1, 13):
        day = dt.datetime(2018, month, 3)
        assert parse_date(format_date(day, pattern, language)).value("") == day


def test_spanish_and_french_dates_are_read_with_their_small_words():
    assert parse_date("3 de marzo de 2018").value("") == dt.datetime(2018, 3, 3)
    assert parse_date("1er août 2018").value("") == dt.datetime(2018, 8, 1)


def test_a_placeholder_is_blank_as_text_and_as_a_date():
    never = ["9999-12-31", "31/12/9999", "1900-01-01", "30.12.1899", "0000-00-00", "2999-12-31"]
    assert all(map(is_placeholder, [*never, "2958465"]))
    assert not any(map(is_placeholder, ["1900-01-02", "2150-03-04", "43831", "1970-01-01"]))
    days = ["2020-01-05", "9999-12-31", "1900-01-01"]
    for died in (days, pd.Series(days).astype("datetime64[us]")):
        cases = read_cases(pd.DataFrame({"age": [50, 60, 70], "died": died}))
        assert cases.frame["died"].notna().tolist() == [True, False, False]


def test_months_are_dates_but_titres_and_winters_are_not():
    frame = pd.DataFrame(
        {
            "died": ["06/2016", "11/2017", "01/2018"],
            "titre": ["1/2000", "1/1000", "1/2000"],
            "winter": ["2009-10", "2010-11", "2011-12"],
        }
    )
    kinds = {column.name: column.kind for column in read_cases(frame).schema.columns}
    assert kinds == {"died": "date", "titre": "category", "winter": "category"}
