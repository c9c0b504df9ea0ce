"""How kernels are compiled and spread over the cores."""

import hashlib
import os
import re
import sys
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
from llvmlite import ir
from numba import extending

Item = TypeVar("Item")
Result = TypeVar("Result")

THREADS: int = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]

intrinsic: Any = extending.intrinsic  # Callers omit the typing context, which mypy cannot know.

_POOL_NAME = "shapshift-kernel"
_pool: ThreadPoolExecutor
_IMPORT = re.compile(r"^from ([\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)


def _start_pool() -> None:
    global _pool
    _pool = ThreadPoolExecutor(THREADS, _POOL_NAME)


_start_pool()
if hasattr(os, "register_at_fork"):  # A forked child inherits the pool but not its threads.
    os.register_at_fork(after_in_child=_start_pool)


def kernel(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """Compile a serial kernel that releases the GIL, cached on disk.

    numba's own `parallel=True` can abort the process when two threads call it at once, which a
    server does; kernels are spread by `in_parallel` instead.
    """
    options = {"nogil": True, "error_model": "numpy", **options}
    # numba names its cache after the function, and watches only the function's own file. Yet the
    # machine code also holds the kernels and constants that it imports.
    function.__qualname__ += f"_{_sources_digest(function.__module__)}"
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # Neither the package nor the home folder is writable.
        return numba.njit(**options)(function)


@cache
def _sources_digest(module: str) -> str:
    """Of a module's source, and of all that it imports from its own package, however indirectly."""
    package = module.partition(".")[0]
    root = Path(sys.modules[package].__path__[0]).parent
    sources: dict[str, str] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        path = root / f"{name.replace('.', '/')}.py"
        if name not in sources and path.is_file():
            sources[name] = path.read_text("utf-8")
            for origin, imported in _IMPORT.findall(sources[name]):
                if origin.partition(".")[0] == package:
                    waiting += [origin, *(f"{origin}.{x}" for x in re.findall(r"\w+", imported))]
    return hashlib.sha256("".join(sources.values()).encode()).hexdigest()[:12]


def in_parallel(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Map over the shared thread pool, keeping the order."""
    items = list(items)
    # A pool thread that waited for the pool could deadlock it.
    if len(items) < 2 or threading.current_thread().name.startswith(_POOL_NAME):
        return [work(item) for item in items]
    return list(_pool.map(work, items))


@intrinsic
def add_lanes(typing_context: Any, target: Any, start: Any, values: Any) -> Any:
    """In a kernel, `target.flat[start : start + len(values)] += values` as one instruction.

    `target` is a contiguous float64 array and `values` a tuple of floats. LLVM does not find this
    by itself, and tallies spend most of their time here.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector_type = ir.VectorType(ir.DoubleType(), len(values))
        data = context.make_array(target)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), vector_type.as_pointer())
        addend = ir.Constant(vector_type, ir.Undefined)
        for lane in range(len(values)):
            value = builder.extract_value(arguments[2], lane)
            addend = builder.insert_element(addend, value, ir.IntType(32)(lane))
        builder.store(builder.fadd(builder.load(address, align=8), addend), address, align=8)
        return context.get_dummy_value()

    return numba.void(target, numba.intp, values), generate
