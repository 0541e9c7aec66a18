"""Find dental caries in radiographs and photos, and go from raw labels to a validated model."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cariesight.core.errors import CariesightError as CariesightError
    from cariesight.core.errors import InputError as InputError
    from cariesight.core.errors import UsageError as UsageError
    from cariesight.core.gate import GateLimits as GateLimits
    from cariesight.core.gate import GateResult as GateResult
    from cariesight.core.result import Result as Result
    from cariesight.service.node.running import node as node
    from cariesight.service.serving import serve as serve
    from cariesight.workflows.audit import audit as audit
    from cariesight.workflows.convert import convert as convert
    from cariesight.workflows.demo import demo as demo
    from cariesight.workflows.detect import detect as detect
    from cariesight.workflows.detect import detect_all as detect_all
    from cariesight.workflows.ensemble import ensemble as ensemble
    from cariesight.workflows.evaluate import evaluate as evaluate
    from cariesight.workflows.experiment import experiment as experiment
    from cariesight.workflows.explain import explain as explain
    from cariesight.workflows.fuse import fuse as fuse
    from cariesight.workflows.gate import gate as gate
    from cariesight.workflows.gate import gate_all as gate_all
    from cariesight.workflows.models import add_model as add_model
    from cariesight.workflows.models import models as models
    from cariesight.workflows.models import remove_model as remove_model
    from cariesight.workflows.recipes import recipes as recipes
    from cariesight.workflows.simulate import simulate as simulate
    from cariesight.workflows.split import split as split
    from cariesight.workflows.study import study as study
    from cariesight.workflows.train import train as train

__version__ = "0.2.0"

# Each name is imported on first use, so that one image does not wait for SciPy or torch.
_HOMES = {
    "CariesightError": "core.errors",
    "InputError": "core.errors",
    "UsageError": "core.errors",
    "GateLimits": "core.gate",
    "GateResult": "core.gate",
    "Result": "core.result",
    "audit": "workflows.audit",
    "convert": "workflows.convert",
    "demo": "workflows.demo",
    "detect": "workflows.detect",
    "detect_all": "workflows.detect",
    "ensemble": "workflows.ensemble",
    "evaluate": "workflows.evaluate",
    "experiment": "workflows.experiment",
    "explain": "workflows.explain",
    "fuse": "workflows.fuse",
    "gate": "workflows.gate",
    "gate_all": "workflows.gate",
    "add_model": "workflows.models",
    "models": "workflows.models",
    "remove_model": "workflows.models",
    "node": "service.node.running",
    "recipes": "workflows.recipes",
    "serve": "service.serving",
    "simulate": "workflows.simulate",
    "split": "workflows.split",
    "study": "workflows.study",
    "train": "workflows.train",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'cariesight' has no attribute {name!r}")
    return getattr(import_module(f"cariesight.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
