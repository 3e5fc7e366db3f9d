"""The options that say how to read the cases: a flag for each decision of the protocol."""

from collections.abc import Sequence
from dataclasses import dataclass, make_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from casekin.protocol.protocol import OPTIONS, Option, Protocol

if TYPE_CHECKING:
    from casekin.cases.casebase import CaseBase
    from casekin.tables.table import Layout

_TYPES = {"one": str | None, "repeated": list[str] | None, "switch": bool, "number": int | None}
_PROTOCOL = "Read the cases by this protocol. Other options override it."
_RECORDS = "Long records: id, time, name, value and perhaps unit. Repeatable."
_DOWNLOAD = "Agree to download an encoder that is needed."


def _option(flag: str, value: str | None, text: str) -> Any:
    return typer.Option(flag, metavar=value, help=text, show_default=False)


def _field(name: str, declared: Option) -> tuple[str, Any, Any]:
    flag, kind = (
        _option(f"--{declared.flag}", declared.value or None, declared.help),
        _TYPES[declared.form.flag],
    )
    return name, Annotated[kind, flag], False if kind is bool else None


_FLAGS = {name: declared for name, declared in OPTIONS.items() if declared.flag}
_Flags: Any = make_dataclass("_Flags", [_field(*one) for one in _FLAGS.items()], frozen=True)


@dataclass(frozen=True)
class CaseOptions(_Flags):
    protocol: Annotated[Path | None, _option("--protocol", "FILE.toml", _PROTOCOL)] = None
    records: Annotated[list[str] | None, _option("--records", "FILE", _RECORDS)] = None
    download: Annotated[bool, _option("--download", None, _DOWNLOAD)] = False

    def stated(self) -> Protocol:
        from casekin.reading.pipeline import stated

        return stated(self.protocol, {name: getattr(self, name) for name in _FLAGS})

    def accepted(self) -> list[str]:
        """For this run only. A protocol's answers would switch a load's checks off for good."""
        return [*(self.accept or ())]

    def layout(self) -> "Layout":
        return self.stated().layout

    def read(self, paths: Sequence[Path | str]) -> "CaseBase":
        """The cases. Their ``warnings`` include the columns that deserve a second look."""
        from casekin.cli.encoding import asking_to_download
        from casekin.reading.pipeline import read_by
        from casekin.tables.records import with_records

        source, protocol = with_records(list(paths), self.records), self.stated()
        return asking_to_download(lambda: read_by(source, protocol, self.download))

    def applied_to(self, cases: "CaseBase") -> "CaseBase":
        """A project's cases under the options that change no value, for one command."""
        from casekin.reading.labelling import restated

        self.fetch_encoders(cases)
        return restated(cases, Protocol.of({name: getattr(self, name) for name in _FLAGS}))

    def fetch_encoders(self, cases: "CaseBase") -> None:
        """Those of a project, if the user has agreed."""
        from casekin.sources.encoded.cohort import at_hand

        for view in cases.schema.encoded:
            if view.encoder and self.download:
                at_hand(view.encoder, view.is_scan, download=True)
