import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import casekin
from casekin import CasekinError
from casekin.evaluation.assessment import Assessment
from casekin.evaluation.external import read_test_cases
from casekin.evaluation.plan import make_plan
from casekin.evaluation.predictions import predictions
from casekin.evaluation.validation import validate
from casekin.project.blocks import compressed
from casekin.project.codec import pack, unpack
from casekin.report.dossier import render_dossier
from tests.cohorts import cases_of, clinic_cases, clinic_frame


def spared(frame, share, seed=0):
    """A site at which this share of those who would be ill are well."""
    lucky = np.random.default_rng(seed).random(len(frame)) < share
    return frame.assign(outcome=frame.outcome.mask(lucky, "well"))


def words(page):
    return re.sub(r"\s+", " ", re.sub(r"<script>.*|<[^>]*>", " ", page, flags=re.DOTALL))


def test_the_command_names_a_site_that_is_off_and_its_files_agree(run, tmp_path):
    frame = clinic_frame(600).assign(site=["<b>a</b>", "b", "c"] * 200)
    frame = pd.concat([spared(frame[frame.site == "c"], 0.6), frame[frame.site != "c"]])
    frame.to_csv(tmp_path / "cases.csv", index=False)
    options = "--outcome outcome --ignore site --distance gower --no-baselines --cv by:site --json"
    files = "--report", tmp_path / "d.html", "--predictions", tmp_path / "p.csv"
    more = "--by", "smoker", "--threshold", "30%"
    whole = json.loads(run("evaluate", tmp_path / "cases.csv", *options.split(), *files, *more))
    assert re.search(
        "face value. Where site is c, the estimated .*“ill” ran too high", whole["verdict"]
    )

    table = pd.read_csv(tmp_path / "p.csv").merge(frame, left_on="id", right_on="case_id")
    assert len(table) == 600 and (table.outcome_x == table.outcome_y).all()
    table["ill"], table["said"] = table.outcome_y == "ill", table["probability:ill"]
    ratio = whole["results"][0]["observed_over_expected"]
    assert ratio == pytest.approx(table.ill.sum() / table.said.sum())
    assert len(whole["subgroups"]) == 5
    for row in whole["subgroups"]:
        own = table[table[row["column"]] == row["group"]]
        assert (row["patients"], row["events"]) == (len(own), own.ill.sum())
        assert row["observed_over_expected"] == pytest.approx(own.ill.sum() / own.said.sum())
        assert row["auc"] == pytest.approx(roc_auc_score(own.ill, own.said))
        assert row["intervals"]["auc"][0] < row["auc"] < row["intervals"]["auc"][1]
    assert whole["thresholds"][0]["ppv"] == pytest.approx(table.ill[table.said >= 0.3].mean())
    assert (whole["metric"], whole["design"]["event"]) == ("auc", "ill")

    page = (tmp_path / "d.html").read_text(encoding="utf-8")
    assert "<b>a</b>" not in page and "&lt;b&gt;a&lt;/b&gt;" in page
    assert "Where site is c" in page and "At a threshold of 30%" in page
    numbers = re.findall(r"<h3><span>(.*?)</span>", page)
    assert {int(n) for text in numbers for n in re.findall(r"\d+", text)} == set(range(1, 28))


@pytest.mark.parametrize("outcome", ["class", "number", "time"])
def test_a_test_file_keeps_its_own_subgroups_but_no_id_through_saving(outcome):
    cases = clinic_cases(80, outcome=outcome)
    frame = clinic_frame(60, outcome=outcome, seed=1, blanks=0.2).sample(frac=1, random_state=0)
    frame = frame.assign(
        case_id="T" + frame.case_id,
        ward=["east"] * 35 + ["west"] * 20 + [None] * 5,
        surname=[f"Name{n}x" for n in range(60)],
    )
    test = read_test_cases(cases, frame)
    packed = pack(validate(cases, make_plan(cases, "gower", baselines=False), test=test))
    stored = b"".join(block.tobytes() for block in packed.blocks.values())
    assert b"TC00" not in stored and b"Name1" not in stored
    validation = unpack(packed.root, lambda digest: compressed(packed.blocks[digest]))
    assessed = Assessment(validation, cases, ("ward",))
    groups = assessed.to_json()["subgroups"]
    assert [(g["group"], g["cases"]) for g in groups] == [
        ("east", 35),
        ("west", 20),
        ("Not recorded", 5),
    ]
    assert groups[0]["observed"] is not None and groups[2]["observed"] is None
    table = predictions(assessed).sort_values("place")
    assert list(table["group:ward"]) == list(frame.ward.fillna("Not recorded"))
    text = words(render_dossier(assessed))
    assert "Learned from: 80 cases" in text and "Tested: 60 cases" in text and "east 35" in text
    assert f"age: blank 0 (0%) {frame.age.isna().sum()} (" in text and "C00" not in text


def test_the_commonest_class_is_that_of_the_tested_patients():
    stored, test = spared(clinic_frame(80), 0.7), clinic_frame(200, seed=1)
    test = pd.concat([test[test.outcome == "ill"][:45], test[test.outcome == "well"][:15]])
    scores = casekin.evaluate(cases_of(stored), "gower", test=test, k=5, baselines=False)
    assert scores.baselines[0]["accuracy"] == pytest.approx(0.75)


def test_a_horizon_beyond_the_tested_follow_up_gives_no_level_and_says_so():
    test = clinic_frame(60, outcome="time", seed=1).query("months < 30")
    test.loc[test.months.idxmax(), "status"] = "alive"
    options = {"test": test, "k": 7, "baselines": False, "horizon": 60, "threshold": 0.2}
    scores = casekin.evaluate(clinic_cases(80, outcome="time"), "gower", **options)
    assert scores.results[0]["observed_over_expected"] is None
    assert "earlier horizon" in scores.verdict and "thresholds" not in scores.to_dict()


def test_each_of_three_classes_has_its_own_level_and_threshold(tmp_path):
    cases = casekin.read_cases(clinic_frame(90), id="case_id", outcome="stage")
    scores = casekin.evaluate(cases, "gower", k=9, baselines=False, threshold="ii=40%")
    table, ratios = scores.predictions(), scores.results[0]["observed_over_expected_by_class"]
    had, said = table.outcome == "II", table["probability:II"]
    assert ratios["II"] == pytest.approx(had.sum() / said.sum())
    assert scores.to_dict()["thresholds"][0]["sensitivity"] == pytest.approx(
        (said[had] >= 0.4).mean()
    )
    scores.report(tmp_path / "d.html")
    assert "chance of stage “II”" in (tmp_path / "d.html").read_text(encoding="utf-8")
    with pytest.raises(CasekinError, match="Say which"):
        casekin.evaluate(cases, "gower", threshold=0.4)


@pytest.mark.parametrize("threshold", [0, 1, 20, "-5%", "high", float("nan")])
def test_a_threshold_that_is_no_chance_is_refused(threshold):
    with pytest.raises(CasekinError, match="between 0 and 1"):
        casekin.evaluate(clinic_cases(30), "gower", threshold=threshold)


def test_events_that_all_come_at_once_give_no_score_and_still_a_dossier(tmp_path):
    frame = clinic_frame(30, outcome="time").assign(months=0, status="died")
    scores = casekin.evaluate(cases_of(frame, "time"), "gower", baselines=False)
    assert scores.verdict.startswith("The tested patients are too few, or too alike")
    scores.report(tmp_path / "d.html")


def test_every_outcome_is_tested_and_one_that_cannot_be_is_named():
    frame = clinic_frame(60).assign(stay=clinic_frame(60, outcome="number").outcome)
    frame["rare"] = ["yes"] + ["no"] * 59
    cases = casekin.read_cases(frame, outcome="outcome", also=["stay", "rare"])
    options = {"k": 5, "baselines": False}
    whole = casekin.evaluate(cases, "gower", **options).to_dict()
    alone = casekin.evaluate(cases, "gower", outcome="stay", **options)
    assert whole["outcomes"]["outcome"]["results"] == whole["results"]
    assert whole["outcomes"]["stay"]["results"] == alone.results and alone.results[0]["r2"] > 0.3
    assert whole["outcomes"]["rare"] is None and '"rare" could not' in whole["warnings"][-1]


def test_the_dossier_counts_those_not_at_risk_and_describes_every_measure(tmp_path):
    def files(prefix, count):
        rng = np.random.default_rng(count)
        ids = [f"{prefix}{n}q" for n in range(count)]
        days = np.r_[[0.5] * (count // 10), rng.uniform(3, 60, count - count // 10)]
        stays = pd.DataFrame({"id": ids, "days": days, "died": np.arange(count) % 2})
        names = [f"assay{letter}" for letter in "abcdefghijkl"]
        keys = pd.MultiIndex.from_product([ids, ["1:00", "9:00", "30:00"], names])
        records = keys.to_frame(index=False, name=["id", "time", "name"])
        return stays.assign(bed=ids[::-1]), records.assign(value=rng.normal(size=len(keys)))

    (stays, records), (test, test_records) = files("S", 40), files("T", 30)
    options = {"time": "days", "event": "died=1", "time_unit": "days", "at": "48h"}
    cases = casekin.read_cases(stays, records=records, id="id", ignore="bed", **options)
    scores = casekin.evaluate(
        cases, "gower", test=test, test_records=test_records, k=5, baselines=False
    )
    scores.report(tmp_path / "d.html")
    text = words((tmp_path / "d.html").read_text())
    assert re.search("Left out 4 cases that .*Stored: 36 .*Left out 3 cases .*Tested: 27", text)
    assert not re.search(r"[ST]\d+q", text)
    assert text.count("assayl") == 2 and "assaya lowest" not in text
    assert "Nothing recorded after 48 hours" in text
    assert "not used as predictors: bed." in text
    assert "0.500 (" not in text


def test_a_sound_leader_does_not_speak_for_a_distance_whose_level_is_off():
    cases = clinic_cases(200)
    validation = validate(cases, make_plan(cases, "gower", baselines=False))
    sound, guess = validation.methods
    assert not Assessment(validation, cases).verdict.faults
    lists = validation.shown.quality
    odds = sound.forecast.estimates * [1, 5]
    skewed = replace(sound.forecast, estimates=odds / odds.sum(axis=1, keepdims=True))
    both = replace(
        validation,
        methods=(sound, replace(sound, name="forest", forecast=skewed), guess),
        shown=replace(validation.shown, quality=lists | {"forest": lists["gower"]}),
    )
    for chosen in (None, "forest"):
        said = Assessment(both, cases, chosen_method=chosen).verdict
        assert said.best == "gower" and "face value" not in said.sentence
        assert re.match("With “Random forest”, the estimated .* ran too", said.faults[0])
