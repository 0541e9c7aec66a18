"""Analysis in a child process, so that an image that crashes or hangs it fails alone."""

import multiprocessing
import signal
from collections.abc import Sequence
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path

from cariesight.core.errors import CariesightError
from cariesight.core.request import Request
from cariesight.core.result import Result
from cariesight.runtime.bundle import Bundle
from cariesight.runtime.pipeline import Pipeline
from cariesight.service.node.entity import silence_libraries
from cariesight.workflows.batches import lone_threads
from cariesight.workflows.dicom_results import dicom_results

TIME_LIMIT_SECONDS = 300
_FAILED = Result(
    image="",
    status="error",
    reason="The analysis failed. The image is kept on the cariesight node; tell its administrator.",
)


class AnalysisError(Exception):
    """Its message is fit for the log."""


class Analyst:
    """The child only reads and answers. Orphaned by a kill, it changes nothing, and ends."""

    def __init__(self, bundles: Sequence[Bundle]) -> None:
        Pipeline(bundles, 1).warm()  # A damaged model stops the start, not each image.
        self._bundles = bundles
        self._child: tuple[BaseProcess, Connection] | None = None

    def results(self, image: Path) -> dict[str, bytes]:
        return self._ask(image, None)

    def apology(self, image: Path) -> dict[str, bytes]:
        """Objects which say that the analysis failed. Only the image's header is read."""
        return self._ask(image, _FAILED)

    def stop(self) -> None:
        if self._child:
            process, pipe = self._child
            self._child = None
            pipe.close()
            process.kill()
            process.join()

    def _ask(self, image: Path, result: Result | None) -> dict[str, bytes]:
        _, pipe = self._child = self._child or self._start()
        try:
            pipe.send((image, result))
            answer: dict[str, bytes] | str = (
                pipe.recv() if pipe.poll(TIME_LIMIT_SECONDS) else "it ran out of time"
            )
        except (EOFError, OSError):
            answer = "its process crashed"
        if isinstance(answer, str):
            self.stop()
            raise AnalysisError(answer)
        return answer

    def _start(self) -> tuple[BaseProcess, Connection]:
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        process = context.Process(target=_answer, args=(theirs, self._bundles), daemon=True)
        process.start()
        theirs.close()
        return process, ours


def _answer(pipe: Connection, bundles: Sequence[Bundle]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is the parent's to answer.
    silence_libraries()
    pipeline = Pipeline(bundles, lone_threads())
    with suppress(EOFError, OSError):
        while True:
            pipe.send(_attempt(pipeline, *pipe.recv()))


def _attempt(pipeline: Pipeline, path: Path, result: Result | None) -> dict[str, bytes] | str:
    """The objects, or the cause. Only our own errors' messages are known to name no patient."""
    try:
        content = path.read_bytes()
        result, image = (result, None) if result else pipeline.run(content, "", Request())
        return dicom_results(content, result, image, pipeline.cards)
    except Exception as error:
        return str(error) if isinstance(error, CariesightError) else type(error).__name__
