"""What a tooth chart may say of each of its 32 places. It never says missing, or healthy."""

from typing import Literal, TypeAlias

from cariesight.core.result import Finding, Result, Tooth
from cariesight.core.summary import counted, is_context
from cariesight.core.teeth import ARCHES
from cariesight.reports.bearings import jaw_of, teeth_near
from cariesight.reports.wording import numbered

Sign: TypeAlias = Literal["lesion", "beside", "restoration", "seen", "unseen", "uncertain"]
SIGNS: dict[Sign, str] = {
    "lesion": "suspected lesion",
    "beside": "suspected lesion on or beside it",
    "restoration": "restoration",
    "seen": "seen, nothing marked",
    "unseen": "not seen",
    "uncertain": "number uncertain",
}
_FEWEST_IN_A_CHILD = 12
Arch: TypeAlias = dict[str, list[Sign]]
"""From the patient's right to their left: each FDI number's signs, of which it has one or more."""


def chart(result: Result) -> list[Arch]:
    """The upper and the lower arch, or neither if teeth were seen but none has a number."""
    teeth = result.teeth or ()
    if teeth and not any(tooth.number for tooth in teeth):
        return []
    plain: dict[str | None, Sign] = {
        number: "uncertain"
        for tooth in teeth
        if tooth.number is None
        for number in _may_be(tooth, result)
    }
    plain |= dict.fromkeys((tooth.number for tooth in teeth), "seen")
    marks: set[tuple[str | None, Sign]] = set()
    for _, finding in numbered(result):
        marks.add((finding.tooth, "restoration" if is_context(finding.label) else "lesion"))
    for finding in _loose_lesions(result):
        marks.update((number, "beside") for number in teeth_near(finding.box, teeth))
    return [
        {
            n: [sign for sign in SIGNS if (n, sign) in marks] or [plain.get(n, "unseen")]
            for n in arch
        }
        for arch in ARCHES
    ]


def key(arches: list[Arch]) -> list[Sign]:
    """The signs that a chart uses."""
    used = {sign for arch in arches for signs in arch.values() for sign in signs}
    return [sign for sign in SIGNS if sign in used]


def omissions(result: Result) -> list[str]:
    """A sentence on each thing that was found but has no number."""
    teeth = result.teeth or ()
    unnumbered = sum(tooth.number is None for tooth in teeth)
    some = "1 tooth was" if unnumbered == 1 else f"{unnumbered} teeth were"
    if unnumbered == len(teeth) >= _FEWEST_IN_A_CHILD:
        return [
            f"{some} seen but not numbered: this may be a child's mouth, or the numbers were too "
            "uncertain. Growing teeth can be mistaken for caries."
        ]
    said = [f"{some} seen but not numbered, because the number was uncertain."] * bool(unnumbered)
    if loose := _loose_lesions(result):
        said.append(f"{counted(len(loose), 'suspected lesion')} could not be given a tooth number.")
    return said


def _loose_lesions(result: Result) -> list[Finding]:
    return [each for each in result.findings or () if not (each.tooth or is_context(each.label))]


def _may_be(tooth: Tooth, result: Result) -> list[str]:
    """The numbers between those of a tooth's numbered neighbours."""
    teeth = result.teeth or ()
    direction = -1 if result.mirrored else 1
    ahead = {
        other.number: direction * (other.box[0] + other.box[2] - tooth.box[0] - tooth.box[2]) > 0
        for other in teeth
    }
    jaw = jaw_of(tooth.box, teeth)
    numbers: list[str] = []
    for arch, name in zip(ARCHES, ("upper", "lower"), strict=True):
        if jaw in (name, None):
            before = max((i for i, n in enumerate(arch) if ahead.get(n) is False), default=-1)
            after = min((i for i, n in enumerate(arch) if ahead.get(n)), default=len(arch))
            numbers += arch[before + 1 : after]
    return numbers
