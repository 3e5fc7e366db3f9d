"""Naming the columns of scans and notes: as files are opened, and for the cases that are open."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import streamlit as st

from casekin.cases.derived import Encoded
from casekin.errors import CasekinError
from casekin.pretrained import NotDownloaded, Pretrained
from casekin.progress import Progress
from casekin.project.jobs import Job
from casekin.project.team import read_team
from casekin.protocol.protocol import Protocol
from casekin.reading.corrections.scans import likely_views, tables_of, with_encoded, worded
from casekin.reading.draft import Draft
from casekin.sources.encoded.cohort import at_hand
from casekin.sources.encoded.later import measured_otherwise, needs
from casekin.sources.scans.encoders import USUAL_IMAGE_ENCODER, USUAL_SENTENCE_ENCODER
from casekin.sources.scans.reporting import reporting
from casekin.tables.folders import has_scans
from casekin.tables.reading import read_tables
from casekin.tables.table import Table
from casekin.tables.upload import Upload
from casekin.ui.cases.state import correct, key, open_draft
from casekin.ui.encoding import TITLE
from casekin.ui.jobs import show_job
from casekin.ui.state import workspace
from casekin.ui.text import literal

_OFFER = "cases-offer"


@dataclass
class _Work:
    job: Job[Draft] | None = None


@dataclass
class _Offer(_Work):
    """Files that wait for the user to confirm their scans and notes."""

    tables: Sequence[Table] = ()
    opener: Callable[[Sequence[Encoded]], Draft] | None = None
    has_scans: bool = False


def offer_views(files: Sequence[Upload], protocol: Protocol) -> bool:
    """Whether the files seem to hold scans or notes, and so are offered by ``show_offer``."""
    tables = read_tables(list(files), protocol.layout)
    if not likely_views(tables):
        return False
    st.session_state[_OFFER] = _Offer(
        None, tables, lambda views: Draft.of_files(files, protocol, views), has_scans(files)
    )
    return True


def forget_offer() -> None:
    if (offer := st.session_state.pop(_OFFER, None)) and offer.job:
        offer.job.cancel()


def show_offer() -> None:
    offer: _Offer | None = st.session_state.get(_OFFER)
    if offer is None or offer.opener is None:
        return
    with st.container(border=True):
        st.subheader("Which columns hold scans or notes?", anchor=False)
        views, ready = _ask_views(offer.tables, likely_views(offer.tables), f"offer-{id(offer)}")
        if any(view.is_scan for view in views) and not offer.has_scans:
            st.info("The scans did not come with the table. Upload it again, together with them.")
        if show_job(offer.job):
            return
        if offer.job and offer.job.result:
            open_draft(offer.job.result)
            forget_offer()
            st.rerun()
        with st.container(horizontal=True):
            if st.button("Open the cases", type="primary", disabled=not ready):
                _start(offer, views, offer.opener)
            st.button("Dismiss", type="tertiary", on_click=forget_offer, key="dismiss-offer")


def show_scans(draft: Draft) -> None:
    work, tables = workspace().kept(key("encoding"), _Work), tables_of(draft)
    st.caption(
        "Each column of scans or of notes becomes a view. A scan may be PNG, JPEG, TIFF, DICOM or "
        "NIfTI, or a mesh as STL, PLY or OBJ. Only its measures and a small preview are kept."
    )
    now = draft.cases.schema.encoded
    for need in needs(draft.cases.schema):
        st.info(literal(need.text))
    outdated = {view: said for view in now if (said := measured_otherwise(view))}
    for notice in outdated.values():
        st.info(literal(notice.text))
    views, ready = _ask_views(tables, now or likely_views(tables), key("views"))
    uploads = []
    if any(view.is_scan for view in views):
        label = "Scans and masks that are missing or have changed, as a zip or several files"
        uploads = st.file_uploader(label, accept_multiple_files=True, key=key("scans"))
    if show_job(work.job):
        return
    if work.job and (made := work.job.result):
        work.job = None
        correct(lambda: made)
        st.rerun()
    changed = bool(uploads) or set(views) != set(now) or not all(v.is_scan for v in outdated)
    if st.button("Use these", type="primary", disabled=not (ready and changed)):
        files = [Upload(file.name, file.getvalue()) for file in uploads]
        _start(work, views, lambda pinned: with_encoded(draft, pinned, files))


def _start(work: _Work, views: list[Encoded], make: Callable[[list[Encoded]], Draft]) -> None:
    """The button that leads here is off until the user has agreed to any download."""
    remember = workspace().saving

    def encode(progress: Progress) -> Draft:
        pinned = [
            replace(view, encoder=at_hand(view.encoder, view.is_scan, download=True))
            if view.encoder and not view.encoder.revision
            else view
            for view in views
        ]
        done = 0

        def report(share: float) -> None:
            """The bar covers the columns in turn."""
            nonlocal done
            progress((done + share) / max(len(views), done + 1))
            done += share == 1

        try:
            with reporting(report, remember):
                return make(pinned)
        except CasekinError as error:
            raise CasekinError(error.text) from None

    work.job = Job(TITLE, encode)
    st.rerun()


def _ask_views(
    tables: Sequence[Table], usual: Sequence[Encoded], stamp: str
) -> tuple[list[Encoded], bool]:
    """The views, and whether all that they need is here or may be downloaded."""
    names, earlier = list(worded(tables)), {view.source: view for view in usual}
    left, right = st.columns(2)
    options: dict[str, Any] = {"placeholder": "None", "select_all": False}
    scans = [view.source for view in usual if view.is_scan and view.source in names]
    scans = left.multiselect("Paths to scans", names, scans, key=f"{stamp}-scans", **options)
    names = [name for name in names if name not in scans]
    notes = [view.source for view in usual if not view.is_scan and view.source in names]
    notes = right.multiselect("Notes", names, notes, key=f"{stamp}-notes", **options)
    names = [name for name in names if name not in notes]
    views, ready = [], True
    for source in (*scans, *notes):
        view = earlier.get(source, Encoded(source, True))
        with left if source in scans else right:
            mask = None
            if source in scans:
                mask = st.selectbox(
                    f"Masks for {literal(source)}",
                    names,
                    names.index(view.mask) if view.mask in names else None,
                    key=f"{stamp}-mask-{source}",
                    placeholder="None: compare whole scans",
                )
            view = replace(view, is_scan=source in scans, mask=mask or "")
            encoder, usable = _ask_encoder(view, f"{stamp}-encoder-{source}")
        views.append(replace(view, encoder=encoder))
        ready = ready and usable
    return views, ready


def _ask_encoder(view: Encoded, stamp: str) -> tuple[Pretrained | None, bool]:
    built_in = "Built-in measures" if view.is_scan else "Its words"
    advice = (
        "The measures are of shape, brightness and texture, and do well within a mask. "
        "Whole scans need an encoder."
        if view.is_scan
        else "Words keep “no fever” apart from “fever”. An encoder knows that “heart attack” "
        "means “infarction”, but may overlook a “no”."
    )
    ways = [built_in, "A pretrained encoder"]
    label = f"Compare {literal(view.source)} by"
    first = 1 if view.encoder else 0
    if st.radio(label, ways, first, horizontal=True, key=stamp, help=advice) == built_in:
        return None, True
    usual = USUAL_IMAGE_ENCODER if view.is_scan else USUAL_SENTENCE_ENCODER
    folders = read_team() is None  # a colleague may not look through the server's disk
    name = st.text_input(
        "Its name on the Hugging Face hub" + ", or its folder" * folders,
        view.encoder.name if view.encoder else usual,
        key=f"{stamp}-name",
    ).strip()
    if view.encoder and name == view.encoder.name:
        return view.encoder, True
    try:
        return at_hand(Pretrained.named(name, folders), view.is_scan, download=False), True
    except NotDownloaded as error:
        st.info(literal(error.text))
        return error.model, st.checkbox("I agree to the download", key=f"{stamp}-agree-{name}")
    except CasekinError as error:
        st.error(literal(error.text))
        return None, False
