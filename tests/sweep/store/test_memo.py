import pyarrow as pa
import pytest
from commands import inline

from sweep.store import memo
from sweep.store.location import Location


def test_a_small_file_is_opened_once_for_the_same_columns(monkeypatch):
    results = inline("runs=20")
    first = results.summary()
    monkeypatch.setattr(Location, "parquet", None)
    assert results.summary().equals(first)


@pytest.mark.parametrize(("rows", "reads"), [(10, [0, 1, 2, 2]), (11, [0, 1, 2, 0, 1, 2])])
def test_neither_large_tables_nor_too_many_are_kept(rows, reads, monkeypatch):
    table = pa.table({"x": pa.repeat(1.0, rows)})
    monkeypatch.setattr(memo, "SMALL_BYTES", 80)
    monkeypatch.setattr(memo, "MOST_BYTES", 160)
    kept, seen = memo.Memo(), []
    for key in [0, 1, 2] * 2:
        kept.table(key, lambda key=key: seen.append(key) or table)
    assert seen == reads
