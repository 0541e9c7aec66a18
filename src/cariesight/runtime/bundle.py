"""A model on disk: a folder with `card.json` and the ONNX files that it names."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import ValidationError

from cariesight.core.card import ModelCard, Weights
from cariesight.core.errors import InputError, first_problem
from cariesight.core.files import write_atomically
from cariesight.runtime.ensemble import Ensemble
from cariesight.runtime.model import Array, Forward, Model
from cariesight.runtime.session import open_session

CARD = "card.json"


# Every call of `detect` looks at the cards again, and they seldom change.
_parsed = lru_cache(maxsize=32)(ModelCard.model_validate_json)


@dataclass(frozen=True)
class Bundle:
    folder: Path
    card: ModelCard

    def __hash__(self) -> int:
        return hash((self.folder, self.card.all_weights))

    @classmethod
    def open(cls, folder: Path) -> Self:
        """Read the card; the weights wait until they are needed."""
        if not (folder / CARD).is_file():
            raise InputError(f"{folder} is not a model: it has no {CARD}.")
        try:
            return cls(folder, _parsed((folder / CARD).read_bytes()))
        except ValidationError as error:
            raise InputError(
                f"{folder / CARD} is damaged, or from a later cariesight ({first_problem(error)})."
            ) from error

    @classmethod
    def write(
        cls, folder: Path, card: ModelCard, graph: bytes | None, parts: Iterable["Bundle"] = ()
    ) -> Self:
        """Weights are named by content and the card goes last, so a kill leaves a whole bundle.

        `graph` becomes the card's own weights. Any others that it names are copied from `parts`.
        """
        if graph is not None:
            digest = hashlib.sha256(graph).hexdigest()
            own = Weights(file=f"model-{digest[:8]}.onnx", sha256=digest)
            card = card.model_copy(update={"weights": (own,)})
            write_atomically(folder / own.file, graph)
        for part in parts:
            for weights in part.card.all_weights:
                write_atomically(folder / weights.file, part._read(weights))
        write_atomically(folder / CARD, card.model_dump_json(indent=2) + "\n")
        named = {folder / weights.file for weights in card.all_weights}
        for outdated in set(folder.glob("model-????????.onnx")) - named:
            outdated.unlink()
        return cls(folder, card)

    def graph(self) -> bytes:
        """The card's own ONNX file."""
        if self.card.members:
            raise InputError(f"{self.card.name} is an ensemble. Name one of its members instead.")
        if len(self.card.weights) != 1:
            raise InputError(f"{self.folder / CARD} must name one ONNX file.")
        return self._read(self.card.weights[0])

    def load(self, threads: int) -> Model:
        stage = Bundle(self.folder, self.card.stage).load(threads) if self.card.stage else None
        try:
            forward = open_session(self.graph(), threads)
        except InputError as error:
            raise self._unusable(error) from error
        return Model(self.card, partial(self._checked, forward), stage)

    def load_detector(self, threads: int) -> Model | Ensemble:
        """Like `load`, for a job that an ensemble can do too."""
        members = tuple(Bundle(self.folder, card).load(threads) for card in self.card.members)
        return Ensemble(self.card, members) if members else self.load(threads)

    def _checked(self, forward: Forward, images: Array) -> tuple[Array, ...]:
        """Such faults would otherwise pass for an image without findings, or for other classes."""
        outputs = forward(images)
        if len(outputs) < 2 or outputs[1].shape[-1] != len(self.card.classes):
            raise self._unusable("its network does not score the classes that its card names.")
        if np.isnan(outputs[1]).any():
            raise self._unusable("its scores are not numbers. Train it again.")
        return outputs

    def _unusable(self, cause: object) -> InputError:
        return InputError(f"The model in {self.folder} cannot be used: {cause}")

    def _read(self, weights: Weights) -> bytes:
        path = self.folder / weights.file
        graph = path.read_bytes() if path.is_file() else b""
        if hashlib.sha256(graph).hexdigest() != weights.sha256:
            raise InputError(
                f"{path.name} is missing or does not match its card. Copy the model again."
            )
        return graph
