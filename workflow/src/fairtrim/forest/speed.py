"""How long a prediction takes."""

import time
import timeit
from collections.abc import Callable
from typing import Any

import numpy as np


def microseconds_a_row(predict: Callable[[Any], object], rows: Any) -> float:
    """The best of three batches, in CPU time: other work on the machine does not count."""
    seconds = timeit.repeat(lambda: predict(rows), timer=time.process_time, number=1, repeat=3)
    return min(seconds) * 1e6 / np.shape(rows)[0]
