import pytest

from shapshift.tables.examples import EXAMPLES
from shapshift.tables.rules import split_table


@pytest.mark.parametrize(
    ("key", "sizes"),
    [("loans", (20_000, 20_000)), ("housing", (10_320, 10_320)), ("cancer", (367, 332))],
)
def test_an_example_fits_its_table(key, sizes):
    example = EXAMPLES[key]
    table = example.load()
    p, q, left_out = split_table(table, example.rule)
    assert (len(p), len(q)) == pytest.approx(sizes, rel=0.02 if key == "loans" else 0)
    assert left_out == 0 and table.equals(example.load())
    others = {example.target, example.score, example.time, *example.rule.columns} - {None}
    assert others | {*example.features, *example.column_names} <= set(table)
    assert not others & set(example.features)


def test_the_loans_have_their_known_cause():
    p, q, _ = split_table(EXAMPLES["loans"].load(), EXAMPLES["loans"].rule)
    shares = [
        (side.query("employment == 'self-employed'").income < 40_000).mean() for side in (p, q)
    ]
    assert shares == pytest.approx([0.20, 0.45], abs=0.005)
    assert q.model_score.mean() - p.model_score.mean() == pytest.approx(-0.06, abs=0.005)
    assert (q.channel == "mobile").mean() - (p.channel == "mobile").mean() > 0.2
    assert q.groupby("channel").model_score.mean().std() < 0.01
