"""When two names mean the same image, class or subset."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import TypeAlias

from cariesight.imaging.discovery import IMAGE_SUFFIXES

_Key: TypeAlias = tuple[str, ...]

IMAGE_FOLDERS = ("images", "jpegimages", "xrays", "imgs", "img")
_LABEL_FOLDERS = ("labels", "label", "annotations", "masks", "mask", "segmentationclass")
_SAY_NOTHING = frozenset({"", ".", "..", *IMAGE_FOLDERS, *_LABEL_FOLDERS})
_REJECTIONS = ("reject", "rejected", "unusable", "unreadable")
_MOST_RIVALS = 50  # A name that fits more images is ambiguous without a closer look.
_SUBSETS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}


def folded(name: str) -> str:
    """Without letter case, and with accents in one form: macOS stores them apart."""
    return unicodedata.normalize("NFKC", name).casefold()


def class_key(name: str) -> str:
    """Equal for `Deep Caries`, `deep_caries` and `deep-caries`."""
    return re.sub(r"[\s_-]+", " ", id_key(name))


def id_key(name: str) -> str:
    """Equal for `007`, `7` and `7.0`, which spreadsheets and data frames turn into each other."""
    name = folded(name).strip()
    number = re.fullmatch(r"(\d+)([.,]0+)?", name)
    return (number[1].lstrip("0") or "0") if number else name


def subset_in(name: str) -> str | None:
    """The subset that a name such as `valid` or `instances_train2017.json` speaks of."""
    found = {_SUBSETS[word] for word in re.findall("[a-z]+", name.lower()) if word in _SUBSETS}
    return found.pop() if len(found) == 1 else None


def means_rejected(name: str) -> bool:
    """Whether a tag, flag or choice on a whole image is a reader's rejection of it."""
    return class_key(name) in _REJECTIONS


def is_label_folder(name: str) -> bool:
    return name.lower() in _LABEL_FOLDERS or name.lower().endswith("_masks")


def plain_folders(file: Path) -> tuple[str, ...]:
    """Equal for `set/labels/train/1.txt` and `set/images/train/1.png`."""
    return _key(file.as_posix())[:-1]


def without_suffix(name: str) -> str:
    """Only an image's suffix goes: DICOM UIDs and Roboflow's names are full of dots."""
    stem, dot, suffix = name.rpartition(".")
    return stem if stem and dot + suffix.lower() in IMAGE_SUFFIXES else name


def some(names: Sequence[object], most: int = 3) -> str:
    """The first few of a list, for a message."""
    shown = ", ".join(map(str, names[:most]))
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def candidates(names: Sequence[str], among: Sequence[str]) -> list[list[int]]:
    """For each name, the positions in `among` of the images that it may mean: none, one or more.

    Suffixes and folders are ignored where that confuses nothing. Where either list needs folders
    to tell its own images apart, as in `17/left.png` and `18/left.png`, that many folders must
    agree, as far as both names have them.
    """
    if list(names) == list(among):
        return [[position] for position in range(len(names))]
    wanted, offered = [_key(name) for name in names], [_key(name) for name in among]
    depth = max(_telling_depth(wanted), _telling_depth(offered))
    whole: dict[_Key, list[int]] = defaultdict(list)
    tails: dict[_Key, list[int]] = defaultdict(list)
    for position, key in enumerate(offered):
        whole[key[-depth:]].append(position)
        for length in range(1, min(depth, len(key))):
            tails[key[-length:]].append(position)

    found = []
    for name, key in zip(names, wanted, strict=True):
        shorter = (whole.get(key[-length:]) for length in range(depth - 1, 0, -1))
        rivals = whole.get(key[-depth:]) or tails.get(key) or next(filter(None, shorter), [])
        if 1 < len(rivals) <= _MOST_RIVALS:
            likeness = [resemblance(name, among[rival]) for rival in rivals]
            best = max(likeness)
            rivals = [rival for rival, own in zip(rivals, likeness, strict=True) if own == best]
        found.append(rivals)
    return found


def resemblance(first: str, second: str) -> tuple[bool, int, bool]:
    """Greater for the better match: the very same name, then more folders, then the suffix."""
    pairs = zip(reversed(_key(first)), reversed(_key(second)), strict=False)
    same_file_name = first.rpartition("/")[2] == second.rpartition("/")[2]
    return first == second, sum(one == other for one, other in pairs), same_file_name


def shortest_names(names: Sequence[str]) -> list[str]:
    """The names with only as many folders as it takes to tell them apart."""
    depth = _telling_depth([_key(name) for name in names])
    shortest = []
    for name in names:
        *folders, file = name.split("/")
        telling = [folder for folder in folders if folded(folder) not in _SAY_NOTHING]
        shortest.append("/".join([*telling, file][-depth:]))
    return shortest


@lru_cache(maxsize=2**16)  # Each reader's file has the same names.
def _key(name: str) -> _Key:
    *folders, file = folded(name).split("/")
    return (*(folder for folder in folders if folder not in _SAY_NOTHING), without_suffix(file))


def _telling_depth(keys: list[_Key]) -> int:
    """How many of a name's last parts it takes to tell these images apart."""
    distinct, depth = len(set(keys)), 1
    while len({key[-depth:] for key in keys}) < distinct:
        depth += 1
    return depth
