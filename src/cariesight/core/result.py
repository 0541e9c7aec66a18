"""What `detect` says about one image."""

import json
from dataclasses import asdict, dataclass
from typing import Any, Literal, Self, TypeAlias

from cariesight.core.boxes import Box
from cariesight.core.image import Kind
from cariesight.core.summary import summarise

Status: TypeAlias = Literal["analysed", "rejected", "error"]
Polygon: TypeAlias = tuple[tuple[float, float], ...]


@dataclass(frozen=True, slots=True)
class Finding:
    label: str
    score: float
    box: Box
    tooth: str | None = None
    """The FDI number, where known."""
    outline: tuple[Polygon, ...] | None = None
    """From a model that draws masks."""


@dataclass(frozen=True, slots=True)
class Tooth:
    number: str | None
    """FDI; None where it is uncertain."""
    score: float
    box: Box


@dataclass(frozen=True, slots=True, kw_only=True)
class Result:
    """Boxes are pixels of the upright original. Only an analysed image has findings, even none."""

    image: str
    width: int | None = None
    height: int | None = None
    status: Status
    kind: Kind | None = None
    reason: str | None = None
    """Why the image was not analysed, and what to do."""
    region: Box | None = None
    findings: tuple[Finding, ...] | None = None
    """Best score first."""
    teeth: tuple[Tooth, ...] | None = None
    """Those that were seen, along the upper and then the lower arch. Others may be there."""
    models: tuple[str, ...] = ()
    assumed: bool = False
    """The kind is the user's word, not the locator's."""
    mirrored: bool = False
    """By the user's word the patient's right is on the image's right, and teeth are so numbered."""

    def __post_init__(self) -> None:
        analysed = self.status == "analysed"
        if analysed != (self.findings is not None) or analysed != (self.reason is None):
            raise ValueError("an analysed image has findings; any other has a reason instead")

    @property
    def summary(self) -> str:
        """What became of the image, in plain words. It never says that the teeth are healthy."""
        if self.findings is None:
            return f"Not analysed. {self.reason}"
        return summarise(self.kind, [finding.label for finding in self.findings])

    def to_json(self) -> str:
        """One line of ASCII, which every console and pipe carries unharmed."""
        return json.dumps(asdict(self) | {"summary": self.summary})

    def to_dict(self) -> dict[str, Any]:
        fields: dict[str, Any] = json.loads(self.to_json())
        return fields

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> Self:
        def boxed(key: str, item_type: type) -> tuple[Any, ...] | None:
            if fields[key] is None:
                return None
            return tuple(
                item_type(**{name: _frozen(value) for name, value in item.items()})
                for item in fields[key]
            )

        nested: dict[str, Any] = {
            "region": _frozen(fields["region"]),
            "findings": boxed("findings", Finding),
            "teeth": boxed("teeth", Tooth),
            "models": tuple(fields["models"]),
        }
        return cls(**{key: fields[key] for key in fields if key != "summary"} | nested)


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
