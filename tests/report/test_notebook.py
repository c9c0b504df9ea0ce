from pathlib import Path

import nbformat
from nbclient import NotebookClient

NOTEBOOK = Path(__file__).parents[2] / "docs" / "example.ipynb"


def test_the_example_notebook_runs(tmp_path):
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    NotebookClient(notebook, timeout=600).execute(cwd=str(tmp_path))
    shown = [out.get("data", {}) for cell in notebook.cells for out in cell.get("outputs", ())]
    explanation = next(page for data in shown if "Waterfall" in (page := data.get("text/html", "")))
    assert "self-employed" in explanation
    assert "income ≤ 40,000" in explanation
    assert sum("application/vnd.plotly.v1+json" in data for data in shown) == 2
    assert {path.name for path in tmp_path.iterdir()} == {"report.html", "loans.json"}
