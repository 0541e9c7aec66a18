"""The threads on which images are decoded and analysed, so that the server goes on answering."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, TypeAlias, TypeVar

from fastapi import Depends, Request

from cariesight.runtime.pipeline import Pipeline
from cariesight.workflows.batches import pipeline_for_many, pipeline_for_one, worker_count

T = TypeVar("T")


class WorkerPool:
    """Several images run side by side on a core each; a lone image gets all the cores."""

    def __init__(self, models: tuple[str, ...]) -> None:
        self._lone, self._shared = pipeline_for_one(models), pipeline_for_many(models)
        self._lone.warm()
        self._shared.warm()
        self.cards = self._shared.cards
        self._threads = ThreadPoolExecutor(worker_count(), "cariesight")
        self._jobs = 0

    async def run(self, work: Callable[[Pipeline], T]) -> T:
        """Wait for a free thread, first come first served, and call `work` on it."""
        # A cancelled job stays in the executor's queue, and must not keep its upload there.
        held = [work]

        def job() -> T:
            return held.pop()(self._lone if self._jobs == 1 else self._shared)

        self._jobs += 1
        try:
            return await asyncio.wrap_future(self._threads.submit(job))
        finally:
            self._jobs -= 1
            held.clear()


async def _pool(request: Request) -> WorkerPool:
    pool: WorkerPool = request.app.state.workers
    return pool


Workers: TypeAlias = Annotated[WorkerPool, Depends(_pool)]
