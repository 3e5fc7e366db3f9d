import json
import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import casekin
from benchmarks.treated import HORIZON, OPTIONS, simulate
from casekin.cli.main import main
from tests.cohorts import cases_of, clinic_frame

NHEFS = "sex race age education smokeintensity smokeyrs exercise active wt71 qsmk wt82_71"


def described(cases, where=None, **options):
    return casekin.fit(cases, "gower").describe(where, **options)


def command(capsys, *arguments, name="describe", status=0):
    with pytest.raises(SystemExit) as ended:
        main([name, *map(str, arguments)])
    assert ended.value.code == status
    return capsys.readouterr().out


@pytest.fixture(scope="module")
def ward():
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(
        {"id": [f"MRN{n:04}" for n in range(400)], "age": rng.integers(30, 95, 400)}
    )
    frame["creatinine"] = np.where(rng.random(400) < 0.02, np.nan, rng.gamma(4, 0.5, 400).round(2))
    frame["sex"] = rng.choice(["f", "m"], 400)
    frame["kind"] = ["Fabry"] * 3 + rng.choice(["acute", "chronic", "mixed"], 397).tolist()
    frame["died"] = np.where(rng.random(400) < frame["age"] / 250, "yes", "no")
    return frame


def test_the_command_and_python_count_as_pandas_does(ward, tmp_path, capsys):
    ward.to_csv(path := tmp_path / "ward.csv", index=False)
    where = ["sex=f", "age>70", "creatinine>2"]
    flags = [part for one in where for part in ("--where", one)]
    said = json.loads(command(capsys, path, "--outcome", "died", *flags, "--json"))
    own = ward.query("sex == 'f' and age > 70 and creatinine > 2")
    assert said["cases"] == said["patients"] == len(own)
    assert said["outcome"]["counts"] == own["died"].value_counts().to_dict()
    peer = stats.binomtest((own["died"] == "yes").sum(), len(own)).proportion_ci(method="wilson")
    assert said["outcome"]["intervals"]["yes"] == pytest.approx(list(peer))
    assert said["undecided"] == ward.query("sex == 'f' and age > 70")["creatinine"].isna().sum()
    del said["warnings"]
    assert described(casekin.read_cases(path, outcome="died"), where).to_dict() == said
    nobody = json.loads(command(capsys, path, "--outcome", "died", "--where", "age>200", "--json"))
    assert (nobody["cases"], nobody["outcome"]["probabilities"]) == (0, None)


def test_a_mean_has_students_interval():
    frame = clinic_frame(80, outcome="number")
    said = described(cases_of(frame, "number"), "smoker=yes").to_dict()["outcome"]
    values = frame.loc[frame["smoker"] == "yes", "outcome"]
    assert said["interval"] == pytest.approx(
        list(stats.ttest_1samp(values, 0).confidence_interval())
    )


def test_repeated_rows_of_a_patient_narrow_no_interval(ward):
    again = pd.concat([ward.assign(visit=n) for n in range(3)]).rename(columns={"id": "who"})
    accept = ["visits-untimed", "repeated-visits"]
    cases = casekin.read_cases(again, outcome="died", patient="who", ignore="visit", accept=accept)
    thrice = described(cases, "sex=f").to_dict()
    once = described(casekin.read_cases(ward, outcome="died"), "sex=f").to_dict()
    assert thrice["cases"] == 3 * thrice["patients"] == 3 * once["cases"]
    assert thrice["outcome"]["intervals"]["yes"] == pytest.approx(
        once["outcome"]["intervals"]["yes"]
    )


def test_an_open_question_withholds_every_outcome():
    frame = simulate(300, 0).frame("time")
    frame.loc[frame["status"] == "alive", "years"] = np.nan
    cases = casekin.read_cases(frame, treatment="given", **OPTIONS["time"])
    said = described(cases, "smoker=no").to_dict()
    assert (said["outcome"], said["rest"]["outcome"], said["treatments"]) == (None, None, None)
    assert said["cases"] == (frame["smoker"] == "no").sum()
    assert said["notices"]
    assert "Risk of" not in str(described(cases, "smoker=no", shareable=True))


@pytest.mark.parametrize("kind", ["class", "time", "number"])
def test_the_average_difference_is_the_groups_own(kind):
    cohort = simulate(3000, 0, "subgroup")
    cases = casekin.read_cases(cohort.frame(kind), treatment="given", **OPTIONS[kind])
    retriever = casekin.fit(cases, "gower")
    for marker in ("positive", "negative"):
        said = retriever.describe(f"marker={marker}", HORIZON if kind == "time" else None).to_dict()
        low, high = said["treatments"][1]["difference"]["interval"]
        truth = cohort.differences[kind][cohort.features["marker"] == marker].mean()
        assert low < truth < high
        assert (high < 0) == (marker == "positive")


def test_a_group_is_refused_as_its_patients_would_be():
    frame = simulate(1500, 0, gap="category").frame("class")
    retriever = casekin.fit(casekin.read_cases(frame, treatment="given", outcome="died"), "gower")
    for where, obstacle in {"ward=west": "rule", "x5>2.4": "few", "died=no": "afterwards"}.items():
        drug = retriever.describe(where).to_dict()["treatments"][1]
        assert (drug["obstacle"], drug["difference"]) == (obstacle, None)
    assert "could have had any option" in str(retriever.describe())


def test_giving_up_smoking_adds_the_textbooks_weight(shared):
    """Hernán and Robins, Causal Inference: What If, chapter 12: 3.4 kg (2.4 to 4.5); crude 2.5."""
    frame = pd.read_stata(shared / "formats/nhefs.dta")[NHEFS.split()]
    cases = casekin.read_cases(frame, outcome="wt82_71", treatment="qsmk")
    difference = described(cases).to_dict()["treatments"][1]["difference"]
    assert difference["value"] == pytest.approx(3.4, abs=0.25)
    assert difference["interval"] == pytest.approx([2.4, 4.5], abs=0.3)


def test_the_colon_trial_gives_its_arms_own_differences(shared):
    frame = (
        pd.read_csv(shared / "records/colon_trial.csv").query("etype == 2").drop(columns="etype")
    )
    options = {"time": "time", "event": "status=1", "treatment": "rx", "randomised": True}
    said = described(casekin.read_cases(frame, **options), horizon=1826).to_dict()
    alive = {
        name: stats.ecdf(stats.CensoredData.right_censored(arm["time"], arm["status"] == 0)).sf
        for name, arm in frame.groupby("rx")
    }
    found = {one["name"]: one["difference"] for one in said["treatments"]}
    for name in ("Lev", "Lev+5FU"):
        crude = alive["Obs"].evaluate(1826) - alive[name].evaluate(1826)
        assert found[name]["value"] == pytest.approx(crude, abs=0.025)
    assert found["Lev+5FU"]["interval"][1] < 0 < found["Lev"]["interval"][1]


def test_a_shareable_summary_has_no_id_and_no_small_count(ward, tmp_path):
    retriever = casekin.fit(casekin.read_cases(ward, outcome="died"), "gower")
    hidden = 0
    for where in (None, "age>85", "age<40", "sex=f", ["sex=m", "creatinine>3"], "kind=acute"):
        summary = retriever.describe(where, shareable=True)
        summary.report(path := tmp_path / "summary.html")
        for text in (str(summary), json.dumps(summary.to_dict()), path.read_text()):
            assert not re.search(r"MRN|Fabry|<script|\b([1-9]|10) of \d", text)
        for section in summary.to_dict()["sections"]:
            names = [line[0] for line in section["lines"] if "withheld" in line]
            hidden += len(names)
            for column in ("kind:", "sex:", "died"):
                assert sum(name.startswith(column) for name in names) != 1
    assert hidden


@pytest.mark.parametrize("where", ["age>93", "age<94", "kind!=Fabry", "id=MRN*"])
def test_a_summary_that_would_single_patients_out_is_refused(ward, where):
    with pytest.raises(casekin.CasekinError, match="shared"):
        described(casekin.read_cases(ward, outcome="died"), where, shareable=True)


def test_a_projects_history_has_the_question_and_the_report(ward, tmp_path, capsys):
    project, report = tmp_path / "p.casekin", tmp_path / "group.html"
    casekin.fit(casekin.read_cases(ward[:80], outcome="died"), "gower").save(project)
    command(capsys, project, "--where", "id!=MRN0007", "--report", report)
    assert report.read_text().count("data-figure=") == 3
    command(capsys, project, "--report", project, status=2)
    history = command(capsys, project, name="history")
    assert "Described a group" in history
    assert "group.html" in history
    assert "MRN0007" not in history


def test_sampling_weights_give_the_populations_share(ward):
    """Every death is kept, and one survivor in four."""
    sample = ward[(ward["died"] == "yes") | (ward.index % 4 == 0)]
    sample = sample.assign(stands_for=np.where(sample["died"] == "yes", 1, 4))
    cases = casekin.read_cases(sample, outcome="died", weight="stands_for")
    said, own = described(cases, "age>60").to_dict()["outcome"], sample[sample["age"] > 60]
    assert said["counts"] == own["died"].value_counts().to_dict()
    share = np.average(own["died"] == "yes", weights=own["stands_for"])
    assert said["probabilities"]["yes"] == pytest.approx(share)


def test_late_entry_gives_the_true_risk():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=4000), "years": rng.exponential(5, 4000)})
    frame["entered"] = rng.uniform(-1, 4, 4000).clip(0)
    frame = frame[frame["years"] > frame["entered"]]
    frame = frame.assign(dead=1 * (frame["years"] < 9), years=frame["years"].clip(upper=9))
    cases = casekin.read_cases(frame, time="years", event="dead=1", entry="entered")
    low, high = described(cases, "x>0", horizon=4).to_dict()["outcome"]["interval"]
    assert (frame["years"] <= 4).mean() < low < 1 - np.exp(-4 / 5) < high


def test_a_useless_treatment_that_starts_late_shows_no_benefit():
    rng = np.random.default_rng(0)
    ends, starts = rng.exponential(5, 1500), rng.uniform(0, 3, 1500)
    had = (rng.random(1500) < 0.6) & (starts < ends)
    frame = pd.DataFrame({"x": rng.normal(size=1500), "given": np.where(had, "drug", "none")})
    frame = frame.assign(
        years=ends.clip(max=9), dead=1 * (ends < 9), start=np.where(had, starts, np.nan)
    )
    options = {"time": "years", "event": "dead=1", "treatment": "given", "treated_at": "start"}
    said = described(casekin.read_cases(frame, **options), horizon=5).to_dict()
    low, high = said["treatments"][1]["difference"]["interval"]
    assert (ends[had] <= 5).mean() - (ends[~had] <= 5).mean() < low < 0 < high


def test_a_shared_risk_does_not_tell_how_few_have_no_outcome():
    frame = pd.DataFrame({"x": np.arange(63) % 7, "years": [1.0] * 30 + [9.0] * 30 + [np.nan] * 3})
    frame["dead"] = [1] * 30 + [0] * 30 + [None] * 3
    cases = casekin.read_cases(frame, time="years", event="dead=1")
    lines = described(cases, horizon=5, shareable=True).to_dict()["sections"][0]["lines"]
    assert [line[1] for line in lines] == ["withheld", "withheld", "30 of 63 (48%)", "withheld"]
