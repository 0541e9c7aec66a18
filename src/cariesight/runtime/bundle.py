"""A model on disk: a folder with `card.json` and the ONNX file that it names."""

import hashlib
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Self

from pydantic import ValidationError

from cariesight.core.card import ModelCard, Weights
from cariesight.core.errors import InputError, first_problem
from cariesight.core.files import write_atomically
from cariesight.runtime.model import Model
from cariesight.runtime.session import open_session

CARD = "card.json"


# Every call of `detect` looks at the cards again, and they seldom change.
_parsed = lru_cache(maxsize=32)(ModelCard.model_validate_json)


@dataclass(frozen=True)
class Bundle:
    folder: Path
    card: ModelCard

    def __hash__(self) -> int:
        return hash((self.folder, self.card.weights))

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
    def write(cls, folder: Path, card: ModelCard, graph: bytes) -> Self:
        """Weights are named by content and the card goes last, so a kill leaves a whole bundle."""
        digest = hashlib.sha256(graph).hexdigest()
        weights = Weights(file=f"model-{digest[:8]}.onnx", sha256=digest)
        card = card.model_copy(update={"weights": (weights,)})
        write_atomically(folder / weights.file, graph)
        write_atomically(folder / CARD, card.model_dump_json(indent=2) + "\n")
        for outdated in set(folder.glob("model-????????.onnx")) - {folder / weights.file}:
            outdated.unlink()
        return cls(folder, card)

    def graph(self) -> bytes:
        """The ONNX file, checked against the card."""
        if len(self.card.weights) != 1:
            raise InputError(f"{self.folder / CARD} must name one ONNX file.")
        path = self.folder / self.card.weights[0].file
        graph = path.read_bytes() if path.is_file() else b""
        if hashlib.sha256(graph).hexdigest() != self.card.weights[0].sha256:
            raise InputError(
                f"{path.name} is missing or does not match its card. Copy the model again."
            )
        return graph

    def load(self, threads: int) -> Model:
        try:
            return Model(self.card, open_session(self.graph(), threads))
        except InputError as error:
            raise InputError(f"The model in {self.folder} cannot be used: {error}") from error
