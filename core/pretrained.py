"""Finds a pretrained model in a folder or in the Hugging Face cache. Only ``download`` goes out."""

import hashlib
import re
from dataclasses import dataclass
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

from casekin.errors import CasekinError
from casekin.notices import Remedy
from casekin.storable import storable

ONNX = ("onnx/model.onnx", "model.onnx")
SAFETENSORS = "model.safetensors"
_SETTINGS = ["config.json", "preprocessor_config.json", "tokenizer.json", "tokenizer_config.json"]
_LAYERS = [
    "sentence_bert_config.json",
    "modules.json",
    "*_Pooling/config.json",
    "*_Dense/config.json",
]
_SETTINGS += [*_LAYERS, f"*_Dense/{SAFETENSORS}"]
_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")


class NotDownloaded(CasekinError):
    def __init__(self, model: "Pretrained") -> None:
        super().__init__(
            f'The encoder "{model.name}" is not on this machine. It can be downloaded from '
            "huggingface.co, once you agree. Only its name is sent, and no patient data.",
            Remedy("download"),
        )
        self.model = model


@storable("pretrained")
@dataclass(frozen=True)
class Pretrained:
    name: str
    """On the hub, or the absolute path of a folder."""
    revision: str = ""
    """The hub's commit, or a digest of the folder's weights. Empty until it has been found."""

    @classmethod
    def named(cls, name: str, folders: bool = True) -> "Pretrained":
        """A name with no owner is one of sentence-transformers', as in that library."""
        if folders and Path(name).expanduser().is_dir():
            return cls(str(Path(name).expanduser().resolve()))
        if not _HUB_NAME.fullmatch(name):
            raise CasekinError(
                f'The encoder "{name}" is neither a folder that can be used nor a name on the hub, '
                "such as facebook/dinov2-small.",
                Remedy("encoder"),
            )
        return cls(name if "/" in name else f"sentence-transformers/{name}")

    @property
    def title(self) -> str:
        """Without the place of a folder, which may name the user."""
        name = self.name if self.on_hub else Path(self.name).name
        return f"{name} (revision {self.revision[:12]})" if self.revision else name

    @property
    def on_hub(self) -> bool:
        return not Path(self.name).is_absolute()

    def pinned(self) -> "Pretrained":
        """With the revision that is on this machine."""
        folder = self.folder()
        return Pretrained(self.name, folder.name if self.on_hub else _digest(folder))

    def folder(self) -> Path:
        if self.on_hub:
            need("huggingface_hub")
            from huggingface_hub import try_to_load_from_cache

            config = try_to_load_from_cache(
                self.name, "config.json", revision=self.revision or None
            )
            if not isinstance(config, str) or not weights_in(Path(config).parent):
                raise NotDownloaded(self)
            return Path(config).parent
        folder = Path(self.name)
        if not (folder / "config.json").is_file() or not weights_in(folder):
            raise CasekinError(
                f"{folder} holds no encoder: it needs config.json, and {SAFETENSORS} or model.onnx."
            )
        if self.revision and _digest(folder) != self.revision:
            raise CasekinError(
                f"The encoder in {folder} has changed since the cases were encoded. Put the "
                "earlier one back, or read the cases again."
            )
        return folder

    def settings(self) -> bytes:
        """What decides a sentence encoder's vectors beside its weights."""
        folder = self.folder()
        return b"".join(p.read_bytes() for name in _LAYERS for p in sorted(folder.glob(name)))

    def download(self) -> None:
        """Settings and one file of weights, in a format that holds no code."""
        need("huggingface_hub")
        from huggingface_hub import list_repo_files, snapshot_download

        revision = self.revision or None
        try:
            offered = list_repo_files(self.name, revision=revision)
            kinds = (
                (SAFETENSORS,) if "preprocessor_config.json" in offered else (*ONNX, SAFETENSORS)
            )
            weights = [name for name in kinds if name in offered][:1]
            if weights:
                snapshot_download(self.name, revision=revision, allow_patterns=_SETTINGS + weights)
        except Exception as error:  # the hub's client and its HTTP library have many of their own
            raise CasekinError(
                f'The encoder "{self.name}" could not be downloaded ({type(error).__name__}). '
                "Check its name and the connection, or copy the model here and give its folder.",
                Remedy("encoder"),
            ) from None
        if not weights:
            raise CasekinError(f'"{self.name}" offers neither {SAFETENSORS} nor model.onnx.')


def weights_in(folder: Path) -> Path | None:
    return next((folder / n for n in (*ONNX, SAFETENSORS) if (folder / n).is_file()), None)


def need(*modules: str, aside: str = "") -> None:
    if lacking := [module for module in modules if find_spec(module) is None]:
        extra = "images" if {"torch", "transformers"} & set(lacking) else "notes"
        extra = 'notes]" for notes, or ".[images' if lacking == ["huggingface_hub"] else extra
        raise CasekinError(
            f"A pretrained encoder needs {' and '.join(lacking)}, which Casekin's extras bring. "
            f'In its folder, run: pip install ".[{extra}]". {aside}'.strip()
        )


def _digest(folder: Path) -> str:
    weights = weights_in(folder)
    assert weights is not None
    return _digest_of(weights, weights.stat().st_size, weights.stat().st_mtime_ns)


@lru_cache(maxsize=8)
def _digest_of(weights: Path, size: int, changed: int) -> str:
    with weights.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
