"""Pretrained encoders, run on this machine: pictures or notes in, vectors of length 1 out."""

import json
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from casekin.arrays import Array
from casekin.errors import CasekinError
from casekin.notices import Remedy
from casekin.pretrained import SAFETENSORS, Pretrained, need, weights_in
from casekin.sources.notes.pooling import Layer, dense, pooling

if TYPE_CHECKING:
    import PIL.Image

USUAL_IMAGE_ENCODER = "facebook/dinov2-small"
USUAL_SENTENCE_ENCODER = "Xenova/all-MiniLM-L6-v2"
_SIDE = 224
_TOKENS = 256


class ImageEncoder:
    def __init__(self, model: Pretrained) -> None:
        folder = model.folder()
        settings = _settings(folder, "preprocessor_config.json")
        if not settings or not (folder / SAFETENSORS).is_file():
            raise _unfit(model, "images")
        size = settings.get("crop_size") or settings.get("size") or _SIDE
        self._side = size if isinstance(size, int) else min(filter(None, size.values()))
        self._mean = np.array(settings.get("image_mean") or 0, np.float32)
        self._spread = np.array(settings.get("image_std") or 1, np.float32)
        network = _network(model, folder, "images")
        self._network = getattr(network, "vision_model", network)

    def fitted(self, picture: "PIL.Image.Image") -> Array:
        """Squeezed to the model's square, not cropped to it, so that no edge of a scan is lost."""
        import PIL.Image

        square = picture.resize((self._side,) * 2, PIL.Image.Resampling.BICUBIC).convert("RGB")
        return ((np.asarray(square, np.float32) / 255 - self._mean) / self._spread).transpose(
            2, 0, 1
        )

    def __call__(self, pictures: Sequence[Array]) -> Array:
        """A transformer gives its class token beside the mean of its patches."""
        import torch

        with torch.inference_mode():
            states = self._network(pixel_values=torch.from_numpy(np.stack(pictures)))
        hidden = states.last_hidden_state.numpy()
        if hidden.ndim == 4:
            return _unit(hidden.mean(axis=(2, 3)))
        return _unit(np.hstack([_unit(hidden[:, 0]), _unit(hidden[:, 1:].mean(axis=1))]))


class SentenceEncoder:
    def __init__(self, model: Pretrained) -> None:
        folder = model.folder()
        need("tokenizers")
        try:
            self._tokenizer, self._layers = tokenizer_in(folder), _layers(folder)
        except Exception:
            raise _unfit(model, "notes") from None
        settings = _settings(folder, "sentence_bert_config.json")
        self._lower, most = settings.get("do_lower_case"), settings.get("max_seq_length") or _TOKENS
        most = min(most, _settings(folder, "config.json").get("max_position_embeddings", most))
        # The special tokens around a text, which each of its pieces needs.
        framed, bare = list(self._tokenizer.encode("a").ids), self._ids("a")
        start = framed.index(bare[0])
        self._before, self._after = framed[:start], framed[start + len(bare) :]
        self._room = most - len(self._before) - len(self._after)
        self._run = _runner(model, folder)

    def __call__(self, notes: Sequence[str]) -> Array:
        """A long note is read in pieces, each of which counts by its length."""
        totals: list[Any] = [0.0] * len(notes)
        # One at a time: on a CPU, padding costs more than a batch saves.
        for note, ids in enumerate(map(self._ids, notes)):
            for start in range(0, len(ids) or 1, self._room):
                piece = [*self._before, *ids[start : start + self._room], *self._after]
                (pooled,) = self._run(np.array([piece], np.int64))
                for layer in self._layers:
                    pooled = layer(pooled)
                totals[note] += len(piece) * _unit(pooled)
        return _unit(np.array(totals))

    def _ids(self, note: str) -> list[int]:
        note = note.lower() if self._lower else note
        return list(self._tokenizer.encode(note, add_special_tokens=False).ids)


def _layers(folder: Path) -> list[Layer]:
    """What follows the transformer. A layer that is not known raises: it can't be passed over."""
    usual = [{"type": "Pooling", "path": "1_Pooling"}]
    modules: Any = _settings(folder, "modules.json") or usual
    layers: list[Layer] = []
    for module in modules:
        kind, own = module["type"].rpartition(".")[2], folder / Path(module["path"]).name
        if kind == "Pooling":
            layers.append(pooling(_settings(own, "config.json")))
        elif kind == "Dense":
            from safetensors.numpy import load_file

            layers.append(dense(_settings(own, "config.json"), load_file(own / SAFETENSORS)))
        elif kind != "Transformer":
            layers.append({"Normalize": _unit}[kind])
    return layers


def pools_plainly(model: Pretrained) -> bool:
    """Whether a note's vector is the mean of its tokens. True of a model that is not at hand."""
    tokens = np.array([[1.0, 8], [5, 0], [3, 4]])
    try:
        layers = [layer for layer in _layers(model.folder()) if layer is not _unit]
    except Exception:
        return True
    return len(layers) == 1 and np.array_equal(layers[0](tokens), tokens.mean(axis=0))


def tokenizer_in(folder: Path) -> Any:
    """One that neither pads nor cuts. From version 1 of the library it has to be compiled."""
    from tokenizers import Tokenizer

    settings = _settings(folder, "tokenizer.json") | {"padding": None, "truncation": None}
    tokenizer: Any = Tokenizer.from_str(json.dumps(settings))
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer


image_encoder = lru_cache(maxsize=1)(ImageEncoder)


def sentence_encoder(model: Pretrained) -> SentenceEncoder:
    return _sentence_encoder(model, model.settings())


@lru_cache(maxsize=1)
def _sentence_encoder(model: Pretrained, settings: bytes) -> SentenceEncoder:
    return SentenceEncoder(model)


def written(vector: Array) -> str:
    """As a cell of text: 16-bit floats in hexadecimal."""
    return vector.astype("<f2").tobytes().hex()


def vector_of(text: str) -> Array:
    try:
        return np.frombuffer(bytes.fromhex(text), "<f2")
    except ValueError:
        return np.zeros(0)


def check_installed(model: Pretrained, for_images: bool) -> None:
    """Without loading it. Libraries come first, so that no download is in vain."""
    need(*(("torch", "transformers") if for_images else ("tokenizers",)))
    weights = weights_in(model.folder())
    if for_images:
        return
    if weights and weights.name == SAFETENSORS:
        other = f"It comes without ONNX weights; {USUAL_SENTENCE_ENCODER} has them."
        need("torch", "transformers", aside=other)
    else:
        need("onnxruntime")


def _runner(model: Pretrained, folder: Path) -> Callable[[Array], Array]:
    weights = weights_in(folder)
    assert weights is not None
    if weights.name == SAFETENSORS:
        network = _network(model, folder, "notes")
        import torch

        return torch.inference_mode()(lambda ids: network(torch.from_numpy(ids))[0].numpy())
    need("onnxruntime")
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    try:
        session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
    except Exception:
        raise _unfit(model, "notes") from None
    wanted = [one.name for one in session.get_inputs()]

    def run(ids: Array) -> Array:
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids)}
        return session.run(None, {name: given.get(name, 0 * ids) for name in wanted})[0]

    return run


def _network(model: Pretrained, folder: Path, kind: str) -> Any:
    need("torch", "transformers")
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        return transformers.AutoModel.from_pretrained(
            folder,
            local_files_only=True,
            trust_remote_code=False,
            use_safetensors=True,
            dtype="float32",
        ).eval()
    except Exception:
        raise _unfit(model, kind) from None


def _settings(folder: Path, name: str) -> dict[str, Any]:
    try:
        return json.loads((folder / name).read_bytes())
    except (OSError, ValueError):
        return {}


def _unfit(model: Pretrained, kind: str) -> CasekinError:
    usual = {"images": USUAL_IMAGE_ENCODER, "notes": USUAL_SENTENCE_ENCODER}[kind]
    text = f"{model.title} can't be loaded as an encoder of {kind}. One that can is {usual}."
    return CasekinError(text, Remedy("encoder"))


def _unit(vectors: Array) -> Array:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
