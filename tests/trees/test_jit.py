import os
import subprocess
import sys

from shapshift.home import APP_HOME

SOURCES = {
    "__init__": "",
    "sizes": "STEP = 1\n",
    "inner": """
from shapshift.trees.jit import kernel
from toy import sizes

@kernel
def step(x):
    return x + sizes.STEP
""",
    "outer": """
from shapshift.trees.jit import kernel
from toy.inner import (
    step,
)

@kernel
def twice(x):
    return step(step(x))
""",
}


def test_the_cache_serves_until_a_source_that_a_kernel_imports_changes(tmp_path):
    def run():
        code = "from toy.outer import twice; print(twice(0), len(twice.stats.cache_hits))"
        env = {**os.environ, "PYTHONPATH": str(APP_HOME)}
        done = subprocess.check_output([sys.executable, "-B", "-c", code], cwd=tmp_path, env=env)
        return tuple(map(int, done.split()))

    (tmp_path / "toy").mkdir()
    for name, source in SOURCES.items():
        (tmp_path / "toy" / f"{name}.py").write_text(source)
    assert [run(), run()] == [(2, 0), (2, 1)]
    (tmp_path / "toy" / "sizes.py").write_text("STEP = 5\n")
    assert run() == (10, 0)
