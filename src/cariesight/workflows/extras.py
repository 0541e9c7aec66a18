"""The optional dependencies of training."""

from importlib.util import find_spec

from cariesight.core.errors import UsageError

_TRAIN_MODULES = ("torch", "torchvision", "timm", "lightning_fabric", "onnx", "tensorboard")


def require_train_extra() -> None:
    if missing := [module for module in _TRAIN_MODULES if find_spec(module) is None]:
        raise UsageError(
            f"This needs the `train` extra ({', '.join(missing)} not installed). "
            'In the cariesight folder, run: pip install ".[train]"'
        )
