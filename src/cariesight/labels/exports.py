"""Exports with one label file for each image: which image, subset and classes belong to each."""

import os
import posixpath
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from cariesight.core.errors import InputError
from cariesight.labels.builder import Builder, Entry
from cariesight.labels.documents import read_text, read_yaml
from cariesight.labels.locating import images_in, listing, locate
from cariesight.labels.names import candidates, is_label_folder, some, subset_in, without_suffix

MAX_FILES = 2_000_000
_NAME_LISTS = ("classes.txt", "labels.txt", "class_names.txt", "_darknet.labels")


class Export:
    """A folder, listed once."""

    def __init__(self, root: Path, files: list[Path] | None = None) -> None:
        self.root = root
        self.files = _walk(root) if files is None else files

    def with_suffix(self, *suffixes: str) -> list[Path]:
        return [file for file in self.files if file.suffix.lower() in suffixes]

    def folders_of(self, file: Path) -> tuple[str, ...]:
        return file.parts[len(self.root.parts) : -1]

    def subset_of(self, file: Path) -> str | None:
        return next(filter(None, map(subset_in, self.folders_of(file))), None)

    def entries(
        self,
        builder: Builder,
        files: Sequence[Path],
        *,
        stems: Sequence[str] | None = None,
        declared: Sequence[str] | None = None,
    ) -> list[Entry]:
        """The image of each label file, marked as read.

        That is the image with the file's stem, as in the tools themselves. The name declared
        inside, which goes stale when files are renamed, counts only if there is no such image.
        """
        stems = stems or [file.stem for file in files]
        folders = [
            "".join(f"{part}/" for part in self.folders_of(file) if not is_label_folder(part))
            for file in files
        ]
        names = [folder + stem for folder, stem in zip(folders, stems, strict=True)]
        distinct = list(dict.fromkeys(names))
        located = locate(distinct, self.root, builder.images, builder.not_images)
        found = {
            name: fits[0] for name, fits in zip(distinct, located, strict=True) if len(fits) == 1
        }
        listed = self._listed_subsets(names)
        entries, taken = [], set()
        for number, (file, name) in enumerate(zip(files, names, strict=True)):
            builder.at = str(file)
            path = found.get(name)
            if path:
                name = folders[number] + path.name
            elif declared and declared[number].strip():
                own = self._declared_name(file, folders[number], declared[number])
                name = name if own in taken else own
            taken.add(name)
            entry = builder.image(name, subset=self.subset_of(file) or listed[number])
            entry.path = path
            entry.readers.add(builder.reader)
            entries.append(entry)
        return entries

    def _declared_name(self, file: Path, folder: str, declared: str) -> str:
        declared = declared.strip().replace("\\", "/")
        if "/" not in declared:
            return folder + declared
        if ":" in declared:
            return declared
        return posixpath.normpath(posixpath.join(*self.folders_of(file), declared))

    def _listed_subsets(self, names: list[str]) -> list[str | None]:
        """From lists of images such as Darknet's train.txt and VOC's ImageSets/Main/val.txt."""
        subsets: list[str | None] = [None] * len(names)
        for file in self.with_suffix(".txt"):
            if file.stem.isalpha() and (subset := subset_in(file.stem)):
                lines = read_text(file).replace("\\", "/").splitlines()
                for fits in candidates([line.strip() for line in lines], names):
                    if len(fits) == 1:
                        subsets[fits[0]] = subset
        return subsets

    def descriptions(self) -> list[Path]:
        """Files that may name the classes, nearest first. `labels/train` has them further up."""
        folders = [self.root.resolve()]
        while len(folders) < 3 and _is_part(folders[-1]):
            folders.append(folders[-1].parent)
        near = [file for folder in folders for file in listing(folder)]
        return [*near, *(file for file in self.files if self.folders_of(file))]

    def settings(self) -> dict[str, Any]:
        """The nearest YAML file that has `names`, as Ultralytics' data.yaml does."""
        return next(filter(None, map(_settings_in, self.descriptions())), {})

    def class_names(self, settings: dict[str, Any]) -> dict[int, str]:
        lists = map(_name_list, filter(is_name_list, self.descriptions()))
        return _names_in(settings) or next(lists, {})

    def class_names_by_folder(self, settings: dict[str, Any]) -> dict[Path, dict[int, str]]:
        """Exports put side by side, and each folder that LabelImg saved, have their own order."""
        if not settings:
            return {file.parent: _name_list(file) for file in self.files if is_name_list(file)}
        below = (file for file in self.files if self.folders_of(file))
        return {file.parent: _names_in(own) for file in below if (own := _settings_in(file))}


def is_name_list(file: Path) -> bool:
    return file.name.lower() in _NAME_LISTS or file.suffix == ".names"


def _name_list(file: Path) -> dict[int, str]:
    return dict(enumerate(filter(None, map(str.strip, read_text(file).splitlines()))))


def _settings_in(file: Path) -> dict[str, Any]:
    document = read_yaml(file) if file.suffix.lower() in (".yaml", ".yml") else None
    return document if isinstance(document, dict) and "names" in document else {}


def _names_in(settings: dict[str, Any]) -> dict[int, str]:
    names = settings.get("names") or []
    if isinstance(names, str):
        raise ValueError("`names` in the YAML file should be a list")
    pairs = names.items() if isinstance(names, dict) else enumerate(names)
    return dict(sorted((int(number), name.strip()) for number, name in pairs))


def unlabelled(builder: Builder, entries: Sequence[Entry]) -> dict[Path, Entry]:
    """Images without a label file that lie among labelled ones, each with such a neighbour."""
    labelled = {entry.path for entry in entries} | builder.not_images
    stems = {(path.parent, without_suffix(path.name)) for path in labelled if path}
    neighbours = {entry.path.parent: entry for entry in entries if entry.path}
    return {
        image: neighbour
        for folder, neighbour in neighbours.items()
        for image in images_in(folder)
        if (folder, without_suffix(image.name)) not in stems
    }


def note_unread(builder: Builder, images: Sequence[Path]) -> None:
    if images:
        builder.at = str(builder.source)
        names = some([image.name for image in images])
        builder.note(f"left out as unread, for want of a label file: {names}")


def _is_part(folder: Path) -> bool:
    return is_label_folder(folder.name) or subset_in(folder.name) is not None


def _walk(root: Path) -> list[Path]:
    files: list[Path] = []
    seen = set()
    for folder, below, names in os.walk(root, onerror=_refuse, followlinks=True):
        if (real := os.path.realpath(folder)) in seen:
            below.clear()
            continue
        seen.add(real)
        below[:] = sorted(name for name in below if not name.startswith((".", "__MACOSX")))
        path = Path(folder)
        files += [path / name for name in sorted(names) if not name.startswith(".")]
        if len(files) > MAX_FILES:
            raise InputError(f"{root} holds over {MAX_FILES:,} files. Give the labels' own folder.")
    return files


def _refuse(error: OSError) -> None:
    raise InputError(f"{error.filename} cannot be listed ({error.strerror}).")
