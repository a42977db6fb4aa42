"""BLAS on one thread, so that it adds in the same order on every machine."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from threading import Lock

from threadpoolctl import ThreadpoolController

_lock, _limits, _n_users = Lock(), ExitStack(), 0


@contextmanager
def one_blas_thread(pools: ThreadpoolController | None = None) -> Iterator[None]:
    """The setting is the whole process's, so of calls that overlap only the last restores it.

    `pools` spares a caller that has them the search for the loaded libraries.
    """
    global _n_users
    blas = (pools or ThreadpoolController()).select(user_api="blas")
    with _lock:
        _limits.enter_context(blas.limit(limits=1))
        _n_users += 1
    try:
        yield
    finally:
        with _lock:
            _n_users -= 1
            if not _n_users:
                _limits.close()
