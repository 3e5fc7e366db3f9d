"""A protocol as a TOML file."""

import difflib
import os
import tomllib
from pathlib import Path

import tomli_w

from casekin.errors import CasekinError
from casekin.notices import Remedy
from casekin.protocol.protocol import OPTIONS, Protocol
from casekin.tables.unpacking import decode
from casekin.tables.upload import Upload
from casekin.writing import note_input

_MOST_BYTES = 20_000_000
_OPENING = "# A Casekin protocol: how to read a table of cases. It holds no patient.\n"


def protocol_text(protocol: Protocol) -> str:
    """Each decision under a line that explains it."""
    for name in filter(protocol.only.get, (protocol.id or "", protocol.patient or "")):
        raise CasekinError(
            f'The cases were chosen by their ids in "{name}", and a protocol names no patient. '
            "Choose them by another column, or keep them in a file of their own.",
            Remedy("only"),
        )
    parts = {name: tomli_w.dumps({name: value}) for name, value in protocol.written().items()}
    # In TOML, a key after a table would belong to that table.
    order = sorted(parts, key=lambda name: parts[name].startswith("["))
    explained = (f"# {OPTIONS[n].help.removesuffix(' Repeatable.')}\n{parts[n]}" for n in order)
    return "\n".join([_OPENING, *explained])


def read_protocol(source: str | os.PathLike[str] | Upload) -> Protocol:
    file = source if isinstance(source, Upload) else _loaded(Path(source))
    if len(file.data) > _MOST_BYTES:
        raise CasekinError(f"{file.name} is too large for a protocol.", Remedy("protocol"))
    try:
        given = tomllib.loads(decode(file, "utf-8")[0])
        for key in (key for key in given if key not in OPTIONS):
            close = difflib.get_close_matches(key, OPTIONS, n=1)
            advice = f'Did you mean "{close[0]}"?' if close else "Remove it."
            raise CasekinError(f'A protocol has no key "{key}". {advice}')
        return Protocol.of(given)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        cause = f"It is not valid TOML: {error}. Correct it, or write the protocol again."
    except CasekinError as error:
        key = f'See the key "{error.remedy.option.replace("-", "_")}". ' if error.remedy else ""
        cause = f"{error.text} {key}".strip()
    raise CasekinError(f"{file.name} can't be used as a protocol. {cause}")


def _loaded(path: Path) -> Upload:
    note_input(path)
    try:
        with path.open("rb") as file:
            return Upload(path.name, file.read(_MOST_BYTES + 1))
    except OSError as error:
        raise CasekinError(
            f"The protocol {path} can't be read: {error.strerror}.", Remedy("protocol")
        ) from None
