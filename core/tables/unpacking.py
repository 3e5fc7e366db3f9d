"""The bytes of a file, unpacked if it is compressed, and the same as text."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path, PurePath
from typing import IO, Any

import chardet

from casekin.errors import CasekinError
from casekin.notices import Remedy
from casekin.tables.limits import MAX_LINE_BYTES, check_size, count_of
from casekin.tables.table import Note
from casekin.tables.upload import Upload

_PACKERS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh9": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_TYPED = (b"PK", b"PAR1", b"\xd0\xcf", b"$FL", b"HEADER RECORD", b"<stata", b"{", b"[")
_TYPED_SUFFIXES = {".dta", ".sas7bdat", ".arff"}
_CHUNK = 2**22
_MOST_HELD = 2**27
# What spreadsheets save in. Among all the encodings there are, short texts are often misjudged.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_ENCODINGS += ["cp1252", "cp1250", "cp1251", "cp932", "gb18030", "cp949"]


def unpack(source: Path | Upload) -> list[Upload]:
    """The file, or the files of a zip archive. Sizes are checked before anything is held."""
    name = source.name
    try:
        with io.BytesIO(source.data) if isinstance(source, Upload) else source.open("rb") as file:
            start = file.read(8)
            file.seek(0)
            if start.startswith(b"PK\x03\x04"):
                return _unzip(name, file)
            for magic, opener in _PACKERS.items():
                if start.startswith(magic):
                    return [Upload(name, _checked(name, opener(file)))]
            check_size(name, size=file.seek(0, io.SEEK_END))
            file.seek(0)
            return [Upload(name, _checked(name, file))]
    except FileNotFoundError:
        raise CasekinError(f"There is no file {source}. Check the name and folder.") from None
    except (IsADirectoryError, PermissionError) as error:
        raise CasekinError(f"{source} can't be opened: {error.strerror}.") from None
    except (EOFError, OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile):
        raise damaged(name, "workbook" if ".xls" in name.lower() else "compressed") from None


def damaged(name: str, kind: str) -> CasekinError:
    return CasekinError(
        f"{name} can't be read: this {kind} file is cut off or corrupt. Export or copy it again."
    )


def locked(name: str) -> CasekinError:
    return CasekinError(f"{name} is password-protected. Save a copy without the password.")


def decode(file: Upload, encoding: str | None) -> tuple[str, tuple[Note, ...]]:
    """The text with ``\\n`` line ends, and a note if it was not in a Unicode encoding."""
    data = file.data
    found = (
        encoding
        or chardet.detect(data, max_bytes=len(data), include_encodings=_ENCODINGS)["encoding"]
    )
    try:
        text = data.decode(found or "utf-8")
    except LookupError:
        raise CasekinError(f'"{encoding}" is not an encoding. Try utf-8 or cp1252.') from None
    except UnicodeError:
        raise CasekinError(
            f"{file.name} is not text in {encoding or 'a usual encoding'}: it is corrupt or of "
            "another type. Save it as CSV (UTF-8) or .xlsx, or name its encoding.",
            Remedy("encoding"),
        ) from None
    text = text.removeprefix("\ufeff")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if encoding or not found or found.lower().startswith(("utf", "ascii")):
        return text, ()
    return text, (Note(f"{file.name} was read as {found} text. Check any accents.", "encoding"),)


def _unzip(name: str, file: IO[bytes]) -> list[Upload]:
    with zipfile.ZipFile(file) as archive:
        members = [member for member in archive.infolist() if not member.is_dir()]
        check_size(name, size=sum(member.file_size for member in members))
        if any(member.flag_bits & 1 for member in members):
            raise locked(name)
        if not name.lower().endswith(".zip"):  # a workbook
            file.seek(0)
            return [Upload(name, file.read())]
        names = ((PurePath(member.filename).name, member) for member in members)
        return [
            Upload(inner, _checked(inner, archive.open(member)))
            for inner, member in names
            if not inner.startswith(".")
        ]


def _checked(name: str, stream: IO[bytes]) -> bytes:
    """All of ``stream``, if it is within limits. A long one is only counted in the first pass."""
    chunk = stream.read(_CHUNK)
    if len(chunk) < _CHUNK:
        return chunk
    typed = chunk.startswith(_TYPED) or _TYPED_SUFFIXES & set(PurePath(name.lower()).suffixes)
    end = b"\n" if b"\n" in chunk else b"\r"
    # A decimal comma is no separator, so commas count only where nothing else can be one.
    separator = next(
        (s for s in (b"\t", b";", b"|") if count_of(s, chunk) > count_of(end, chunk)), b","
    )
    size = lines = cells = unbroken = 0
    held = []
    while chunk:
        size += len(chunk)
        if size <= _MOST_HELD:
            held.append(chunk)
        if not typed:
            breaks = count_of(end, chunk)
            lines += breaks
            cells += count_of(separator, chunk)
            unbroken = 0 if breaks else unbroken + len(chunk)
        check_size(name, rows=lines - 100, cells=cells, size=size)  # titles are not rows
        if unbroken > MAX_LINE_BYTES:
            raise CasekinError(
                f"{name} is too large: a line is longer than the limit of "
                f"{MAX_LINE_BYTES // 2**20} MB. Check that it is a table."
            )
        chunk = stream.read(_CHUNK)
    if size <= _MOST_HELD:
        return b"".join(held)
    stream.seek(0)
    return stream.read()
