"""Roles, signing out, and saving by hand."""

import pytest

from casekin.distances.recipe import Recipe
from casekin.project.erasing import Erasure
from casekin.project.feedback import Mark
from casekin.project.files import open_file
from casekin.project.gate import Outdated, Tab
from casekin.project.project import ReadOnly
from casekin.project.state import upload
from casekin.project.workspace import Workspace
from tests.cohorts import clinic_cases

ANA, BEN, CY, WORDS = "ana@example.org", "ben@example.org", "cy@example.org", "correct horse"


def test_a_protected_project_that_was_saved_by_hand_goes_on_being_saved():
    work = Workspace("first")
    work.set_saving(False), work.open_cases(clinic_cases(20)), work.protect(WORDS), work.save()
    path, work = work.path, Workspace("first")
    for name, opening in (("Resumed", work.resume), ("Listed", lambda: work.open_project(path))):
        opening(), work.unlock(WORDS), work.rename(name), work.close()
        assert open_file(path, WORDS).about.name == name and not work.saving


def test_a_reader_looks_up_and_changes_nothing(learned):
    ana, ben = learned(distance="gower", user=ANA), Workspace("second", BEN)
    ana.share((BEN,), read_only=True)
    ben.open_project(ana.path)
    ben.set_patient("C0001")
    ben.keep_finding("study", 3)
    for change in (
        ben.undo,
        lambda: ben.rename("Mine"),
        lambda: ben.learn(Recipe("gower")),
        lambda: ben.adjust(Recipe("gower", seed=2)),
        lambda: ben.mark((Mark("alike", "C0001", "C0002"),)),
        lambda: ben.erase(Erasure.of(ben.cases, "C0002")),
        lambda: ben.revise_cases(clinic_cases(20)),
        lambda: ben.project.update(lambda state: upload(state.cases)),  # as a job would
    ):
        with pytest.raises(ReadOnly):
            change()
    stored = open_file(ana.path)
    assert stored.about.revision == ana.project.about.revision and stored.entries()[0].who == BEN
    assert ben.findings == {"study": 3} and not stored.state.findings
    ana.share((BEN,))
    ben.catch_up(), ben.rename("Ours")


def test_a_second_tab_does_not_give_a_removed_colleague_access_again(learned):
    ana = learned(distance="gower", user=ANA)
    ana.share((BEN,))
    tab = Tab(ana)
    ana.unshare(BEN)
    ana.asking = lambda: tab
    with pytest.raises(Outdated):
        ana.share((CY,))
    with tab.drawing():
        pass
    ana.share((CY,))
    assert open_file(ana.path).about.shared_with == (CY,)


def test_an_unsaved_copy_does_not_hide_that_a_colleague_looked(learned):
    ana, ben = learned(distance="gower", user=ANA), Workspace("second", BEN)
    ana.share((BEN,))
    ben.set_saving(False), ben.open_project(ana.path), ben.set_patient("C0001"), ben.download()
    noted = [(e.who, e.action, e.details) for e in ana.project.entries(3)]
    through = {"through": "an unsaved copy"}
    assert noted == [(BEN, action, through) for action in ("download", "query", "copy")]


@pytest.mark.parametrize("saving", [True, False])
def test_after_signing_out_the_passphrase_is_needed_again_and_nothing_is_lost(saving):
    work = Workspace("first", ANA)
    work.set_saving(saving), work.open_cases(clinic_cases(20)), work.protect(WORDS)
    work.set_patient("C0001")
    path = work.path
    work.sign_out()
    assert work.cases is work.patient is None and not work.locked.key.secret
    work.unlock(WORDS)
    assert (work.path, work.patient, len(work.cases)) == (path, "C0001", 20)
