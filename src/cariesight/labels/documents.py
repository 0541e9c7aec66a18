"""Label files as text, JSON, YAML or XML, with errors that name the file and the cause."""

import json
import stat
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

from cariesight.core.errors import InputError

MAX_BYTES = 2**30


def read_bytes(path: Path, most: int = MAX_BYTES) -> bytes:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise InputError(f"{path} is a folder, pipe or device, where a file is needed.")
        if status.st_size > MAX_BYTES:
            raise InputError(f"{path} is over 1 GiB, the limit for a label file. Split it.")
        with path.open("rb") as file:
            return file.read(min(most, status.st_size))
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. Check the path.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror}).") from None


def read_text(path: Path) -> str:
    try:
        return read_bytes(path).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{path}, line {line}: the encoding is not UTF-8. Save the file as UTF-8 "
            '("CSV UTF-8" in Excel).'
        ) from None


def read_json(path: Path) -> Any:
    """The file's one document, or a list of them if it holds one on each line."""
    content = read_bytes(path)
    try:
        try:
            return json.loads(content)
        except json.JSONDecodeError as error:
            if error.msg != "Extra data":
                raise
            return _json_lines(error.doc)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path}, line {error.lineno}, column {error.colno}: not valid JSON ({error.msg})."
        ) from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: the encoding is not UTF-8. Save the file as UTF-8.") from None
    except (RecursionError, ValueError):
        raise InputError(f"{path} holds JSON too deep, or a number too long, to read.") from None


def _json_lines(text: str) -> list[Any]:
    documents: list[Any] = []
    decoder, end = json.JSONDecoder(), 0
    while True:
        while text[end : end + 1].isspace():
            end += 1
        if end == len(text):
            return documents
        document, end = decoder.raw_decode(text, end)
        documents.append(document)


def read_yaml(path: Path) -> Any:
    """Every value stays text, so that a class named `no` or `01` keeps its name."""
    import yaml

    try:
        return yaml.load(read_bytes(path), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None


def read_xml(path: Path) -> Element:
    from defusedxml import ElementTree

    try:
        return ElementTree.fromstring(read_bytes(path))
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"{path} cannot be read as XML: {error}.") from None
