"""ONNX Runtime, with its telemetry off. No other module imports it."""

import os

# The wheels upload usage events by default, and read this switch once, as they load.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

from cariesight.core.errors import InputError
from cariesight.runtime.model import Forward

onnxruntime.disable_telemetry_events()


def open_session(graph: bytes, threads: int) -> Forward:
    """A callable that several threads may share, each call using `threads` cores."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    # Every crop has its own shape, and a plan kept for each would grow without end.
    options.enable_mem_pattern = False
    # Idle threads would otherwise spin on the cores that decode the next image.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    try:
        session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # Its own errors share no narrower base.
        raise InputError(f"ONNX Runtime cannot load it ({error}).") from error

    return lambda images: tuple(session.run(None, {"images": images}))


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
