"""A result in a sentence or two. It travels with the result, so that every app says the same."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from cariesight.core.image import Kind

_BARE_TOOTH = re.compile(r"(tooth|teeth|normal|healthy|sound)s?", re.IGNORECASE)
_DENTAL_WORK = re.compile(r"(restoration|filling|crown|bridge|implant|root.canal)s?", re.IGNORECASE)


def is_bare_tooth(label: str) -> bool:
    """Whether a class is a whole-tooth model's word for a tooth on which it marks nothing."""
    return _BARE_TOOTH.fullmatch(label) is not None


def is_context(label: str) -> bool:
    """Whether a class is known to be no disease, such as a restoration. Any other may be one."""
    return is_bare_tooth(label) or _DENTAL_WORK.fullmatch(label) is not None


def is_decay(label: str) -> bool:
    return re.search("cari|cavit|decay", label, re.IGNORECASE) is not None


def lesions_first(labels: Iterable[str]) -> list[str]:
    """The distinct class names, in the order in which a reader wants them."""
    return sorted(set(labels), key=lambda label: (is_context(label), label))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def summarise(kind: Kind | None, labels: Sequence[str]) -> str:
    """An analysed image, given each finding's class: a photo for a patient, else for a dentist."""
    lesions = [label for label in labels if not is_context(label)]
    if kind == "photo":
        return _for_a_patient(lesions)
    counts = Counter(label for label in labels if not is_bare_tooth(label))
    marks = ", ".join(counted(counts[label], f"{label} mark") for label in lesions_first(counts))
    if lesions:
        return f"{marks}."
    nothing = f"No caries marked ({marks})" if counts else "Nothing marked"
    return f"{nothing}. That does not rule out caries: the model misses some lesions."


def _for_a_patient(lesions: Sequence[str]) -> str:
    if not lesions:
        return (
            "No tooth decay was marked, but a photo cannot rule it out, so keep your regular "
            "check-ups and see a dentist about any pain."
        )
    # A user's model may mark something else, such as plaque.
    all_decay = all(map(is_decay, lesions))
    return (
        f"This photo shows {counted(len(lesions), 'spot')} that may "
        f"{'be tooth decay' if all_decay else 'need care'}, so ask a dentist to check "
        f"{'it' if len(lesions) == 1 else 'them'}."
    )
