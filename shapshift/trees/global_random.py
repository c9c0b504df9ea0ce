"""shap samples from NumPy's global generator, which belongs to the caller."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

_in_use = threading.RLock()


@contextmanager
def seeded_globally(seed: int) -> Iterator[None]:
    """Seed the global generator for one thread at a time, and put its state back afterwards."""
    with _in_use:
        saved = np.random.get_state()  # noqa: NPY002
        np.random.seed(seed % 2**32)  # noqa: NPY002
        try:
            yield
        finally:
            np.random.set_state(saved)  # noqa: NPY002
