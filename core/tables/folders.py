"""Where the paths in a table lead: beside its file or, for an upload, only into that upload."""

import io
import os
import posixpath
import unicodedata
import zipfile
import zlib
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path, PurePosixPath
from typing import Any

from casekin.errors import CasekinError
from casekin.tables.limits import SizeTally
from casekin.tables.upload import Upload

MAX_SCAN_BYTES = 2**31
_SCANS = {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".dcm", ".nii", ".nii.gz"}
_SCANS |= {".stl", ".ply", ".obj"}
_TABLES = {".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods", ".parquet", ".sav", ".dta", ".xpt"}
_TABLES |= {".sas7bdat", ".arff"}
_DICOM_START = 132
_DAMAGE = (OSError, EOFError, RuntimeError, zlib.error, zipfile.BadZipFile)


class Unreadable(CasekinError):
    """One file is of no use. The text follows its name, as in "was not found"."""


@dataclass(frozen=True)
class File:
    name: str
    size: int
    load: Callable[[], bytes]


class Folder(ABC):
    local = False
    """Whether its table lies on this machine's disk already."""

    @abstractmethod
    def find(self, paths: Iterable[str]) -> dict[str, Sequence[File] | Unreadable]:
        """For each path its file, or the files of the folder that it names."""


def loaded(found: Sequence[File] | Unreadable) -> list[Upload]:
    if isinstance(found, Unreadable):
        raise Unreadable(found.text)
    if sum(file.size for file in found) > MAX_SCAN_BYTES:
        raise Unreadable(f"is larger than the limit of {MAX_SCAN_BYTES // 2**30} GB")
    try:
        return [Upload(file.name, file.load()) for file in found]
    except _DAMAGE as error:
        raise Unreadable(_cause(error)) from None


@dataclass(frozen=True)
class OnDisk(Folder):
    """For a table that the user named by its path, and who may thus read what it names."""

    root: Path
    local = True

    def find(self, paths: Iterable[str]) -> dict[str, Sequence[File] | Unreadable]:
        return {path: self._files(path) for path in paths}

    def _files(self, path: str) -> Sequence[File] | Unreadable:
        try:
            target = self.root / path.replace("\\", "/")
            paths = sorted(target.glob("[!.]*")) if target.is_dir() else [target]
            files = [File(p.name, p.stat().st_size, p.read_bytes) for p in paths if p.is_file()]
        except (OSError, ValueError):
            return Unreadable("can't be opened")
        return files or Unreadable("holds no files" if target.is_dir() else "was not found")


@dataclass(frozen=True, eq=False)
class Uploaded(Folder):
    """Paths are only ever looked up among ``files``, so none of them reaches the disk."""

    files: tuple[File, ...] = ()
    base: str = ""
    """The table's own folder in its archive."""

    @classmethod
    def of(cls, uploads: Iterable[Upload], whole: Iterable[Upload] = ()) -> "Uploaded":
        """An archive stands for its files, unless it is among the ``whole``."""
        files = [file for one in uploads for file in list[File](members(one)) or [_whole(one)]]
        return cls((*files, *map(_whole, whole)))

    def find(self, paths: Iterable[str]) -> dict[str, Sequence[File] | Unreadable]:
        """A browser drops the folders of loose files, so a path may also match by its end."""
        wanted = {path: _key(posixpath.join(self.base, _key(path))) for path in paths}
        matches = {key: self._matches(key) for key in set(wanted.values())}
        claims = Counter(name for names in matches.values() for name in names)
        found: dict[str, Sequence[File] | Unreadable] = {}
        for path, key in wanted.items():
            names = matches[key]
            files = [file for name in names for file in self._named[name]]
            if not names:
                found[path] = Unreadable("is not among the uploaded files")
            elif len(names) > 1 or (claims[names[0]] > 1 and names[0] != key):
                found[path] = Unreadable("can't be told from another file of that name")
            elif len({_key(file.name) for file in files}) < len(files):
                found[path] = Unreadable("was uploaded twice")
            else:
                found[path] = files
        return found

    def _matches(self, key: str) -> list[str]:
        if key in self._named:
            return [key]
        own = key.removeprefix(f"{_key(self.base)}/")
        longer = [n for n in self._by_end.get(own.rpartition("/")[2], ()) if n.endswith(f"/{own}")]
        parts = own.split("/")
        ends = ("/".join(parts[start:]) for start in range(len(parts)))
        return longer or [end for end in ends if end in self._named][:1]

    @cached_property
    def _named(self) -> dict[str, list[File]]:
        """Each file under its own path, and under its folder's."""
        named: dict[str, list[File]] = {}
        for file in self.files:
            key = _key(file.name)
            for name in filter(None, (key, posixpath.dirname(key))):
                named.setdefault(name, []).append(file)
        return named

    @cached_property
    def _by_end(self) -> dict[str, list[str]]:
        ends: dict[str, list[str]] = {}
        for name in self._named:
            ends.setdefault(name.rpartition("/")[2], []).append(name)
        return ends


@dataclass(frozen=True)
class Layered(Folder):
    """What the ``first`` lacks is looked for in the ``second``."""

    first: Folder
    second: Folder
    local: bool = False

    def find(self, paths: Iterable[str]) -> dict[str, Sequence[File] | Unreadable]:
        found = self.first.find(paths)
        more = self.second.find(found)
        return found | {
            path: files
            for path, files in more.items()
            if isinstance(found[path], Unreadable) and not isinstance(files, Unreadable)
        }


class Beside:
    """Tells the tables among some sources from the scans that came with them."""

    def __init__(self, sources: Sequence[Any]) -> None:
        files = [s if isinstance(s, Upload) else Path(s) for s in sources if _is_file(s)]
        self._archives = {id(s): found for s in sources if (found := _scan_archive(s))}
        loose = [_whole(f) for f in files if isinstance(f, Upload) and _is_scan(_whole(f))]
        self._scans = (*loose, *(file for found in self._archives.values() for file in found))
        untabled = (own for own in self._archives.values() if not any(map(_is_table, own)))
        self._spare = (*loose, *(file for own in untabled for file in own))
        # With no table at all, the reader is left to say what each file is.
        self._lone = len(loose) == len(sources)

    def tables(
        self, source: Any, unpack: Callable[[Path | Upload], list[Upload]]
    ) -> Iterator[tuple[Upload, Folder]]:
        """The files of ``source`` that are tables, each with where its paths lead."""
        if id(source) in self._archives:
            own = self._archives[id(source)]
            # Another archive with a table of its own may use the same names for other patients.
            others = Uploaded(self._spare)
            for file in filter(_is_table, own):
                inside = Uploaded(tuple(own), posixpath.dirname(file.name))
                folder = Layered(inside, others, local=not isinstance(source, Upload))
                yield from ((one, folder) for one in unpack(file.as_table()))
        elif not isinstance(source, Upload):
            yield from ((file, OnDisk(Path(source).parent)) for file in unpack(Path(source)))
        elif self._lone or not _is_scan(_whole(source)):
            yield from ((file, Uploaded(self._scans)) for file in unpack(source))


def members(source: Path | Upload) -> list["_Member"]:
    """The files of a zip archive, not yet unpacked; none for anything else."""
    if not source.name.lower().endswith(".zip"):
        return []
    try:
        archive = zipfile.ZipFile(io.BytesIO(source.data) if isinstance(source, Upload) else source)
    except (OSError, ValueError, NotImplementedError, zipfile.BadZipFile):
        return []
    return [
        _Member(
            name,
            one.file_size,
            partial(archive.read, one),
            partial(archive.open, one),
            one.compress_size,
        )
        for one in archive.infolist()
        if not one.is_dir()
        if not posixpath.basename(name := one.filename.replace("\\", "/")).startswith(".")
    ]


def is_scan_name(name: str) -> bool:
    return name.lower().endswith(tuple(_SCANS))


def has_scans(uploads: Iterable[Upload]) -> bool:
    return any(map(_is_scan, Uploaded.of(uploads).files))


@dataclass(frozen=True)
class _Member(File):
    open: Callable[[], Any]
    packed: int

    def as_table(self) -> Upload:
        from casekin.tables.unpacking import read_counted

        name = posixpath.basename(self.name)
        try:
            with self.open() as stream:
                return Upload(name, read_counted(name, stream, SizeTally(name, self.packed)))
        except _DAMAGE as error:
            raise CasekinError(f"{name} {_cause(error)}. Unzip the files and give those.") from None


def _cause(error: Exception) -> str:
    if isinstance(error, NotImplementedError):
        return "is zipped by a method that can't be read here"
    return "is locked with a password" if isinstance(error, RuntimeError) else "can't be opened"


def _is_file(source: Any) -> bool:
    return isinstance(source, str | os.PathLike | Upload)


def _is_table(file: File) -> bool:
    return PurePosixPath(file.name).suffix.lower() in _TABLES


def _scan_archive(source: Any) -> list[_Member]:
    if not _is_file(source):
        return []
    files = members(source if isinstance(source, Upload) else Path(source))
    return files if any(map(_is_scan, files)) else []


def _is_scan(file: File) -> bool:
    """By its name, or else by the mark of DICOM, whose files often have no suffix."""
    if is_scan_name(file.name):
        return True
    try:
        with file.open() if isinstance(file, _Member) else io.BytesIO(file.load()) as stream:
            return bool(stream.read(_DICOM_START)[-4:] == b"DICM")
    except _DAMAGE:
        return False


def _whole(upload: Upload) -> File:
    return File(upload.name, len(upload.data), lambda: upload.data)


def _key(path: str) -> str:
    """As Windows and macOS see paths: whatever the case, the slashes and the form of accents."""
    text = unicodedata.normalize("NFC", path).replace("\\", "/").casefold()
    return posixpath.normpath(text).lstrip("/") if text else ""
