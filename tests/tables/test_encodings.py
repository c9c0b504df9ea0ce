"""Text in any usual encoding gives its own letters."""

import pytest

from shapshift import ShapShiftError, read_groups, read_table

POLISH = ["Łódź", "Kraków", "Gdańsk", "Wrocław"]


def file(labels, encoding):
    rows = (f"{row},{labels[row % len(labels)]}\n" for row in range(60))
    return f"id,city\n{''.join(rows)}".encode(encoding)


def labels_of(table):
    return table["city"].unique().tolist()


@pytest.mark.parametrize(
    ("encoding", "title", "labels"),
    [
        ("cp1250", "Windows-1250", POLISH),
        ("cp1250", "Windows-1250", ["Łódź", "Warszawa"]),
        ("cp1250", "Windows-1250", ["Plzeň", "České Budějovice", "Třebíč", "Děčín"]),
        ("cp1251", "Windows-1251", ["Москва", "Казань", "Пермь"]),
        ("cp1251", "Windows-1251", ["да", "нет"]),
        ("cp1253", "Windows-1253", ["Αθήνα", "Θεσσαλονίκη", "Πάτρα"]),
        ("cp932", "Shift-JIS", ["東京都", "大阪府", "北海道", "㈱山田"]),
        ("shift_jis", "Shift-JIS", ["福岡", "名古屋", "カード"]),
        ("gbk", "GBK", ["北京", "上海", "广州", "深圳"]),
        ("gbk", "GBK", ["男", "女"]),
        ("cp949", "Windows-949", ["서울", "부산", "대구"]),
        *(
            ("cp1252", "Windows-1252", [label, "Leeds"])
            for label in ("£", "Price in £", "under £5", "€ zone", "Genève", "Liège", "Tromsø")
        ),
        ("cp1252", "Windows-1252", ["España", "São Paulo", "Köln", "O’Brien", "°C", "Forlì"]),
    ],
)
def test_a_code_page_is_found_and_named(encoding, title, labels):
    table = read_table(file(labels, encoding))
    assert labels_of(table) == labels
    assert f"read as {title}" in table.attrs["notes"][0]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_unicode_needs_no_note(encoding):
    table = read_table(file(POLISH, encoding))
    assert (labels_of(table), table.attrs) == (POLISH, {})


def test_an_accent_far_into_a_windows_file():
    table = read_table(b"a,b\n" + b"1,x\n" * 300_000 + "2,Köln €\n".encode("cp1252"))
    assert table["b"].iloc[-1] == "Köln €"


@pytest.mark.parametrize("labels", [POLISH, ["Köln"], ["東京", "大阪"]])
@pytest.mark.parametrize("damaged", [b"caf\xe9", b"caf\xe2\x82", b"caf \xff"])
def test_a_bad_byte_spoils_only_its_own_cell(labels, damaged):
    table = read_table(file(labels, "utf-8") + b"60," + damaged + b"\n")
    assert labels_of(table) == [*labels, damaged.decode(errors="replace")]
    assert "1 unreadable character, from line 62" in table.attrs["notes"][0]


def test_an_encoding_can_be_given(tmp_path):
    kana = ["アイルランド", "ブータン", "イラク"]
    with pytest.raises(ShapShiftError, match="Give its encoding"):
        read_table(file(kana, "shift_jis"))
    for labels, encoding in ((kana, "shift_jis"), (["Köln"], "cp850"), (POLISH, "utf-16-le")):
        assert labels_of(read_table(file(labels, encoding), encoding)) == labels

    paths = tmp_path / "p.csv", tmp_path / "q.csv"
    for path, encoding in zip(paths, ("utf-8", "iso8859-2"), strict=True):
        path.write_bytes(file(POLISH, encoding))
    p, q, _ = read_groups(*paths, encoding=[None, "iso8859-2"])
    assert labels_of(p) == labels_of(q) == POLISH
    assert "looks like UTF-8" in read_groups(*paths, encoding="iso8859-2").p.attrs["notes"][0]


@pytest.mark.parametrize(
    ("encoding", "message"),
    [("utf-8", "Line 2 .* UTF-8"), ("polish", "not an encoding"), ("zip", "not an encoding")],
)
def test_a_wrong_encoding_is_refused(encoding, message):
    with pytest.raises(ShapShiftError, match=message):
        read_table(file(POLISH, "cp1250"), encoding=encoding)
