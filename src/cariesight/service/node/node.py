"""The node: receiving threads fill the spool, and one loop works it off."""

import hashlib
import heapq
import logging
import queue
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from types import TracebackType
from typing import Self

import cariesight
from cariesight.runtime.registry import bundles_in_use
from cariesight.service.node.analyst import AnalysisError, Analyst
from cariesight.service.node.config import MEGABYTE, NodeConfig
from cariesight.service.node.courier import Outcome, UnreachableError, deliver
from cariesight.service.node.entity import silence_libraries
from cariesight.service.node.receiver import Receiver
from cariesight.service.node.spool import Spool

_log = logging.getLogger(__name__)

MOST_CRASHES = 2
MOST_REFUSALS = 12
RECALL_SECONDS = 3600
_MOST_DOUBLINGS = 6
_LONGEST_WAIT_SECONDS = 0.5  # On Windows, Ctrl+C does not end a wait.


@dataclass(order=True)
class _Job:
    due: float
    key: str
    tries: int = field(default=0, compare=False)
    crashes: int = field(default=0, compare=False)
    refusals: int = field(default=0, compare=False)


class Node:
    """A context manager, which takes images while it is open. `run` or `step` does the work.

    The log names an image by its key in the spool, which tells nothing of it.
    """

    def __init__(self, config: NodeConfig) -> None:
        bundles = bundles_in_use(config.models)
        self._config = config
        self._analyst = Analyst(bundles)
        self._software = f"{cariesight.__version__} {[bundle.card for bundle in bundles]}"
        self._arrivals: queue.SimpleQueue[_Job] = queue.SimpleQueue()
        self._jobs: list[_Job] = []
        self._absences = 0
        self._paused_until = 0.0
        self._recalled_at = time.monotonic()

    def __enter__(self) -> Self:
        silence_libraries()
        config = self._config
        with ExitStack() as stack:
            self._spool = Spool(config.spool, round(config.max_spool_mb * MEGABYTE))
            stack.callback(self._spool.close)
            stack.callback(self._analyst.stop)
            keys = self._spool.waiting()
            self._jobs = [_Job(place - len(keys), key) for place, key in enumerate(keys)]
            server = Receiver(config, self._keep).listen()
            stack.callback(server.ae.shutdown)
            self._cleanup = stack.pop_all()
        self.port: int = server.server_address[1]
        where = f"{config.ae_title} listens on {config.host} port {self.port}"
        _log.info("%s. Images waiting: %d.", where, len(keys))
        return self

    def __exit__(
        self,
        error_type: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self._cleanup.close()

    def run(self) -> None:
        """Until the process is interrupted."""
        while True:
            self.step()

    def step(self) -> None:
        """Take the image that is due as far as it goes, or wait briefly for one."""
        if (now := time.monotonic()) >= self._recalled_at + RECALL_SECONDS:
            self._recalled_at = now
            for key in self._spool.recall(failed_too=False):
                heapq.heappush(self._jobs, _Job(now, key))
        due = max(self._jobs[0].due, self._paused_until) if self._jobs else float("inf")
        wait = min(max(due - time.monotonic(), 0), _LONGEST_WAIT_SECONDS)
        with suppress(queue.Empty):
            heapq.heappush(self._jobs, self._arrivals.get(timeout=wait))
        if time.monotonic() < due:
            return
        job = heapq.heappop(self._jobs)
        try:
            is_over = self._advance(job)
        except Exception as error:  # Such as a full disk. The message might name a patient.
            cause = error.strerror if isinstance(error, OSError) else type(error).__name__
            _log.warning("Image %s is held up (%s).", job.key, cause)
            is_over = not self._spool.image(job.key).exists()
        if not is_over:
            job.due = time.monotonic() + self._back_off(job.tries)
            job.tries += 1
            heapq.heappush(self._jobs, job)

    def _keep(self, digest: str, content: bytes) -> None:
        # Under other models, an image that comes again is worth another look.
        key = hashlib.sha256(f"{digest} {self._software}".encode()).hexdigest()[:24]
        if self._spool.add(key, content):
            _log.info("Image %s received.", key)
            self._arrivals.put(_Job(time.monotonic(), key))
        else:
            _log.info("Image %s came again, and is not analysed again.", key)

    def _advance(self, job: _Job) -> bool:
        """Whether the job is over: delivered, or set aside."""
        spool, key = self._spool, job.key
        if not spool.has_results(key) and not self._analyse(job):
            return False
        is_sent = self._send(job)
        if not is_sent and job.refusals < MOST_REFUSALS:
            return False
        if spool.has_failed(key):
            self._set_aside(key, "until the next start: its analysis failed")
        elif not is_sent:
            self._set_aside(key, "for an hour at most: its results are refused")
        else:
            spool.finish(key)
            _log.info("Image %s delivered.", key)
        return True

    def _analyse(self, job: _Job) -> bool:
        image, objects = self._spool.image(job.key), {}
        try:
            objects = self._analyst.results(image)
        except AnalysisError as error:
            _log.warning("Image %s was not analysed: %s.", job.key, error)
            job.crashes += 1
            if job.crashes < MOST_CRASHES:
                return False
        if failed := not objects:
            with suppress(AnalysisError):
                objects = self._analyst.apology(image)
        self._spool.save_results(job.key, objects, failed=failed)
        return True

    def _send(self, job: _Job) -> bool:
        """Whether the destination now has all of the results that it can take, and at least one."""
        if not (files := self._spool.unsent(job.key)):
            return True
        outcomes = set()
        try:
            for file, outcome, words in deliver(files, self._config):
                outcomes.add(outcome)
                if outcome is Outcome.STORED:
                    self._spool.mark_sent(file)
                else:
                    _log.warning(
                        "The destination lacks the %s of %s: %s.", file.stem, job.key, words
                    )
        except UnreachableError as error:
            pause = self._back_off(self._absences)
            self._absences += 1
            self._paused_until = time.monotonic() + pause
            _log.warning("The destination %s. Trying again in %g s.", error, pause)
            return False
        self._absences = 0
        if Outcome.BUSY in outcomes:
            return False
        is_refused = Outcome.REFUSED in outcomes or not self._spool.any_sent(job.key)
        job.refusals += is_refused
        return not is_refused

    def _set_aside(self, key: str, why: str) -> None:
        self._spool.set_aside(key)
        _log.warning("Image %s is set aside %s.", key, why)

    def _back_off(self, failures: int) -> float:
        return self._config.retry_seconds * (1 << min(failures, _MOST_DOUBLINGS))
