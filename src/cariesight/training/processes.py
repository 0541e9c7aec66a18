"""The processes that `torchrun` started for one run. Without it there is one, and it leads."""

import atexit
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from typing import Any, Self, TypeVar, cast

from cariesight.core.errors import CariesightError, UsageError

T = TypeVar("T")

# The others wait while the leader reads or validates, which can take hours. A death is no wait.
_LONGEST_WAIT = timedelta(days=1)


@dataclass(frozen=True, slots=True)
class Team:
    rank: int = 0
    size: int = 1
    local_rank: int = 0
    local_size: int = 1
    """The processes on this machine."""

    @classmethod
    def here(cls) -> Self:
        if "TORCHELASTIC_RUN_ID" not in os.environ:
            return cls()
        names = "RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE"
        return cls(*(int(os.environ[name]) for name in names))

    @property
    def leads(self) -> bool:
        """The leader decides, validates, speaks and writes."""
        return self.rank == 0

    def part_of(self, batch: int) -> slice:
        if batch % self.size:
            raise UsageError(
                f"A batch of {batch} cannot be divided among {self.size} processes. "
                f"Set batch to a multiple of {self.size}."
            )
        return slice(self.rank * batch // self.size, (self.rank + 1) * batch // self.size)

    def led(self, work: Callable[[], T]) -> T:
        """The leader does the work; every process gets its result, or its error."""
        if self.size == 1:
            return work()
        outcome: list[Any] = [None]
        try:
            outcome[0] = work() if self.leads else None
        except (CariesightError, OSError) as error:
            outcome[0] = error
        _connection().broadcast_object_list(outcome)
        if isinstance(outcome[0], Exception):
            raise outcome[0]
        return cast(T, outcome[0])

    def per_machine(
        self, work: Callable[[Sequence[Any]], list[T]], items: Sequence[Any]
    ) -> list[T]:
        """`work(items)`, with the processes of each machine doing a stretch each."""
        if self.size == 1:
            return work(items)
        start, stop = (len(items) * (self.local_rank + i) // self.local_size for i in (0, 1))
        parts: list[list[T]] = [[]] * self.size
        _connection().all_gather_object(parts, work(items[start:stop]))
        neighbours = parts[self.rank - self.local_rank :][: self.local_size]
        return [result for part in neighbours for result in part]


@cache
def _connection() -> Any:
    """Made here and not by Fabric, which takes it over, since a run talks before it trains."""
    from torch import cuda, distributed

    if not distributed.is_initialized():
        on_gpus = cuda.is_available() and distributed.is_nccl_available()
        backend = "cpu:gloo,cuda:nccl" if on_gpus else "gloo"
        distributed.init_process_group(backend, timeout=_LONGEST_WAIT)
        atexit.register(distributed.destroy_process_group)
    # Gloo's threads free the last message in their own time, and abort if Python has gone.
    atexit.register(time.sleep, 1)
    return distributed
