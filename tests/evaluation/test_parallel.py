import os
import signal
import socket
import sys

import numpy as np
import pytest

import casekin
from casekin import CasekinError
from casekin.distances.recipe import Recipe
from casekin.evaluation import cluster, parallel
from casekin.evaluation.plan import make_plan
from casekin.evaluation.studies import plan_study, run_study
from casekin.evaluation.validation import validate
from casekin.retrieval.matcher import Matcher, learn
from tests.cohorts import clinic_cases, clinic_frame

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def two_workers():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as local:
        yield local


def rows(validation):
    return [method.to_json() for method in validation.methods]


def test_worker_processes_give_the_results_of_one_process(monkeypatch):
    cases = clinic_cases(60)
    plan = make_plan(cases, "forest", settings={"trees": 10}, baselines=False)
    monkeypatch.setattr(parallel, "CORES", 1)
    here = validate(cases, plan)
    monkeypatch.setattr(parallel, "CORES", 2)
    monkeypatch.setattr(parallel, "_WORTH_STARTING_SECONDS", 0)
    assert rows(validate(cases, plan)) == rows(here)


def test_a_study_and_batch_retrieval_on_a_cluster_equal_the_local_ones(two_workers):
    address, cases = two_workers.scheduler_address, clinic_cases(300)
    plan = plan_study("label-noise", cases, "gower", cv="2x1", k=7)
    assert run_study("label-noise", cases, plan, scheduler=address) == run_study(
        "label-noise", cases, plan
    )
    matcher = learn(cases, Recipe("forest", trees=10, select=3))
    queries = matcher.stored(np.arange(300))
    far = cluster.answer_on_cluster(Matcher.distances, matcher, queries, address)
    assert np.array_equal(far, matcher.distances(queries))


def test_retrieve_prints_the_same_from_a_cluster(two_workers, tmp_path, run):
    clinic_frame(60).to_csv(tmp_path / "cases.csv", index=False)
    clinic_frame(5, seed=1, outcome="none").to_csv(tmp_path / "new.csv", index=False)
    command = ["retrieve", tmp_path / "cases.csv", "--outcome", "outcome", "--json"]
    command += ["--query", tmp_path / "new.csv", "--distance", "forest", "--trees", 10]
    assert run(*command, "--scheduler", two_workers.scheduler_address) == run(*command)


def test_a_refusal_on_a_worker_reaches_the_user(two_workers):
    cases = clinic_cases(30, views=True)
    plan = make_plan(cases, "gower", settings={"view_weights": {"other": 1}}, baselines=False)
    with pytest.raises(CasekinError, match='no view "other"'):
        validate(cases, plan, scheduler=two_workers.scheduler_address)


def test_results_are_the_same_when_a_worker_is_lost_midway(two_workers):
    cases = clinic_cases(60)
    plan = make_plan(cases, "forest", cv="5x6", k=7, settings={"trees": 50}, baselines=False)
    lost_at = []

    def lose_a_worker(done):
        if done > 0 and not lost_at:
            lost_at.append(done)
            nanny = next(iter(two_workers.workers.values()))
            os.kill(nanny.pid, signal.SIGKILL)

    far = validate(cases, plan, scheduler=two_workers.scheduler_address, progress=lose_a_worker)
    assert lost_at[0] < 0.9
    assert rows(far) == rows(validate(cases, plan))


def test_a_scheduler_that_does_not_answer_is_named(monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as taken:
        taken.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{taken.getsockname()[1]}"
        with pytest.raises(CasekinError, match=f"No Dask scheduler answers at .{address}"):
            casekin.evaluate(clinic_cases(30), "gower", scheduler=address)


def test_without_dask_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(CasekinError, match=r"casekin\[cluster\]"):
        casekin.evaluate(clinic_cases(30), "gower", scheduler="tcp://127.0.0.1:1")
