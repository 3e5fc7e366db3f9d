"""What answers are drawn from: the stored cases under a distance, and what is known of it."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, partial

from casekin.cases.casebase import CaseBase
from casekin.cases.follow_up import follow_up_doubts
from casekin.cases.guard import suspect_columns
from casekin.evaluation.validation import Validation
from casekin.evidence.calibration import Calibration, calibrate
from casekin.notices import Notice, Remedy
from casekin.retrieval.matcher import Matcher
from casekin.retrieval.queries import view_title

_MOST_LEAKS = 3


@dataclass(frozen=True, eq=False, repr=False)
class Basis:
    matcher: Matcher
    calibration: Calibration
    validation: Validation | None = None
    """The project's last one, which a report quotes."""
    on_opening: tuple[Notice, ...] = ()
    """What the project itself has to say: that the level has drifted, or what opening it took."""
    _views: dict[str, "Basis"] = field(default_factory=dict, init=False)

    @property
    def cases(self) -> CaseBase:
        return self.matcher.cases

    @cached_property
    def notices(self) -> tuple[Notice, ...]:
        """Those that hold for every patient."""
        matched = self.matcher.encoding.position
        leaks = [one for one in suspect_columns(self.cases) if one.column in matched]
        notices = [Notice("leak", one.message, Remedy("ignore")) for one in leaks[:_MOST_LEAKS]]
        lost = [note for note in follow_up_doubts(self.cases) if note.switch in ("time", "visit")]
        notices += [Notice("follow-up", note.sentence, Remedy(note.switch)) for note in lost]
        notices += [Notice("distance-caution", note) for note in self.matcher.notes]
        counting = [view for view, weight in self.matcher.recipe.view_weights.items() if weight]
        if len(counting) == 1:
            text = f"Everything here is seen through {view_title(counting[0])} alone."
            notices.append(Notice("one-view", text))
        return (*notices, *self.on_opening)

    def without_matcher(self) -> Callable[[Matcher], "Basis"]:
        """For a cluster's workers, which are sent the matcher apart, and only once."""
        names = [one.name for one in fields(self) if one.init and one.name != "matcher"]
        return partial(Basis, **{name: getattr(self, name) for name in names})

    def through(self, view: str) -> "Basis":
        """As it is when the user puts all the weight on ``view``."""
        if view not in self._views:
            matcher = self.matcher.adjusted(replace(self.matcher.recipe, view_weights={view: 1.0}))
            self._views[view] = Basis(matcher, calibrate(matcher, earlier=self.calibration))
        return self._views[view]
