import numpy as np
import pytest

from fairtrim.votes.leaf_packing import pack_leaves, unpack_leaves


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.uint32])
@pytest.mark.parametrize("shape", [(1, 1), (3, 1), (1, 2), (2, 300), (40, 9000)])
def test_any_leaves_come_back(dtype, shape):
    rng, top = np.random.default_rng(0), np.iinfo(dtype).max
    edges = np.array([0, 1, 127, 128, 129, 255, top // 2, top // 2 + 1, top - 127, top], dtype)
    for leaves in (
        rng.integers(top, size=shape, dtype=dtype, endpoint=True),
        rng.choice(edges, shape),
        np.full(shape, top, dtype),
        np.broadcast_to(np.arange(shape[1]), shape).astype(dtype),  # one long chain
    ):
        given = leaves.copy()
        back = unpack_leaves(**pack_leaves(leaves))
        assert back.dtype == dtype and back.flags.c_contiguous
        assert np.array_equal(back, given) and np.array_equal(leaves, given)


def test_rows_that_are_alike_cost_only_their_difference():
    rng = np.random.default_rng(0)
    kinds = rng.integers(2**15, size=(40, 10), dtype=np.uint16)
    leaves = kinds[:, rng.integers(10, size=2000)] + rng.integers(9, size=(40, 2000), dtype="u2")
    assert len(pack_leaves(leaves)["large"]) <= kinds.size
