"""The clinician's say in the distance."""

from casekin.project.workspace import Workspace
from casekin.retrieval.neighbourhood import Neighbourhood
from casekin.retrieval.queries import Queries


def show_steering(
    workspace: Workspace, query: Queries, near: Neighbourhood, selected_id: str | None
) -> None:
    """Marks, feature weights and the verdict on a result."""
