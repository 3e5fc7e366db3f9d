"""Standard output and error, made safe for whatever users' files hold."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any, TextIO, cast

from casekin.errors import CasekinError

# Control codes, and the marks that turn the direction of text round.
_ACTIVE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def inert(text: str) -> str:
    """With an escape code spelled out, so that a terminal shows it and does not obey it."""
    return _ACTIVE.sub(lambda code: ascii(code[0])[1:-1], text.replace("\r\n", "\n"))


class PlainStream:
    """Writes text as text, in whatever the stream's encoding can hold."""

    def __init__(self, raw: TextIO) -> None:
        self.raw = raw

    def __getattr__(self, name: str) -> Any:
        return getattr(self.raw, name)

    def write(self, text: str) -> int:
        encoding = self.raw.encoding or "utf-8"
        with self._telling():
            self.raw.write(inert(str.encode(text, encoding, "backslashreplace").decode(encoding)))
        return len(text)

    def flush(self) -> None:
        with self._telling():
            self.raw.flush()

    @contextmanager
    def _telling(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            # What is still in the buffer would fail once more as Python ends.
            os.dup2(os.open(os.devnull, os.O_WRONLY), self.raw.fileno())
            if isinstance(error, BrokenPipeError):  # the reader has seen enough, as head does
                raise SystemExit(1) from None
            raise CasekinError(f"The output cannot be written: {error.strerror}.") from None


@contextmanager
def plain_streams() -> Iterator[None]:
    out, err = (cast(TextIO, PlainStream(stream)) for stream in (sys.stdout, sys.stderr))
    with redirect_stdout(out), redirect_stderr(err):
        try:
            yield
        finally:
            out.flush()


def terminal() -> TextIO:
    """Standard error as it is, for Casekin's own progress bar."""
    return sys.stderr.raw if isinstance(sys.stderr, PlainStream) else sys.stderr
