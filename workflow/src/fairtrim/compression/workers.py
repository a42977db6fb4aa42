"""The threads that share a compression's work, and its progress bar."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController
from tqdm import tqdm

from fairtrim.common.threads import one_blas_thread

#: On fewer rows the compiled loops are so short that threads only wait for each other.
ROWS_FOR_THREADS = 20_000
MOST_THREADS, BATCHES_A_THREAD = 4, 4
#: Seconds before progress is shown.
PATIENCE = 5

T = TypeVar("T")


@dataclass(frozen=True)
class Workers:
    """Work is divided so that each sum is added by one thread, and no result depends on them."""

    count: int = 1
    map: Callable[..., Iterable[Any]] = map
    #: Called after each step.
    tick: Callable[[], object] = lambda: None

    def each(self, task: Callable[[Any], T], items: Sequence[Any]) -> list[T]:
        """As `map`, for tasks so short that handing them over one by one would outlast them."""
        size = len(items) // (BATCHES_A_THREAD * self.count) + 1
        batches = (items[first : first + size] for first in range(0, len(items), size))
        return list(chain.from_iterable(self.map(lambda batch: list(map(task, batch)), batches)))


@contextmanager
def workers(n_rows: int, progress: bool) -> Iterator[Workers]:
    """As many threads as OpenMP may use, which is how scikit-learn's boosting counts them."""
    pools = ThreadpoolController()
    allowed = [pool["num_threads"] for pool in pools.select(user_api="openmp").info()]
    count = min([*allowed, MOST_THREADS]) if allowed and n_rows >= ROWS_FOR_THREADS else 1
    bar = tqdm(desc="Compressing", unit=" steps", delay=PATIENCE, leave=False, disable=not progress)
    with bar, one_blas_thread(pools), ThreadPoolExecutor(count) as pool:
        yield Workers(count, pool.map if count > 1 else map, bar.update)
