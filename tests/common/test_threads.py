import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from fairtrim.compression.workers import workers


def blas_threads():
    return sorted(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")


@pytest.mark.parametrize("first_to_end", [0, 1])
def test_overlapping_compressions_keep_blas_on_one_thread_and_then_restore_it(first_to_end):
    with threadpool_limits(2, "blas"):
        before = blas_threads()  # some libraries bring a BLAS that has only one
        calls = [workers(10, progress=False) for _ in range(2)]
        for call in calls:
            call.__enter__()
        calls.pop(first_to_end).__exit__(None, None, None)
        assert set(blas_threads()) == {1}
        calls.pop().__exit__(None, None, None)
        assert blas_threads() == before and 2 in before
