"""Measured blocks of a Markdown page, each between `<!-- NAME -->` and `<!-- /NAME -->`."""

import io
from collections.abc import Mapping
from contextlib import redirect_stdout
from typing import Any

from benchmarks.common import print_table


def as_markdown(rows: list[dict[str, Any]]) -> str:
    with redirect_stdout(io.StringIO()) as text:
        print_table(rows)
    return text.getvalue().strip()


def with_blocks(page: str, blocks: Mapping[str, str]) -> str:
    for name, block in blocks.items():
        before, opening, rest = page.partition(f"<!-- {name} -->")
        _, closing, after = rest.partition(f"<!-- /{name} -->")
        if not closing:
            raise ValueError(f"The page lacks <!-- {name} --> and <!-- /{name} -->. Add them.")
        page = f"{before}{opening}\n\n{block}\n\n{closing}{after}"
    return page
