"""The optional dependencies of training and serving."""

import sys
from importlib.util import find_spec

from cariesight.core.errors import UsageError


def require_train_extra() -> None:
    _require("train", "torch", "torchvision", "timm", "lightning_fabric", "onnx", "tensorboard")


def require_serve_extra() -> None:
    _require("serve", "fastapi", "uvicorn", "python_multipart", "highdicom", "pynetdicom")


def require_dicom_extra() -> None:
    _require("serve", "highdicom", "pynetdicom")


def _require(extra: str, *modules: str) -> None:
    if missing := [module for module in modules if find_spec(module) is None]:
        raise UsageError(
            f"This needs the `{extra}` extra ({', '.join(missing)} not installed). "
            f'In the cariesight folder, run: {sys.executable} -m pip install ".[{extra}]"'
        )
