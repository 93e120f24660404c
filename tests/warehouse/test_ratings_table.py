from dataclasses import replace

import duckdb
import numpy as np
import pyarrow.parquet as pq
import pytest

from recommender.dataset.tidy_rows import NO_TIME
from recommender.pipeline import data_tables as contents
from recommender.warehouse import tables


@pytest.mark.parametrize("group_rows", [100, 1_000])  # the items' ids are spelt out, and then coded
@pytest.mark.parametrize("has_times", [True, False])
def test_coded_ids_read_back_as_plain_text(planted, tmp_path, monkeypatch, group_rows, has_times):
    for module in (contents, tables):
        monkeypatch.setattr(module, "GROUP_ROWS", group_rows)
    times = np.where(np.arange(len(planted)) % 7, 1_700_000_000_123_456, NO_TIME)
    ratings = replace(planted, times=times if has_times else None)
    contents.write_data_tables(tmp_path, ratings)
    file, expected = tmp_path / "ratings.parquet", ratings.to_table()
    assert pq.read_table(file) == expected

    user = ratings.users.text[150].as_py()
    with duckdb.connect() as connection:  # it skips row groups by their statistics
        found = connection.execute("select count(*) from read_parquet(?) where user_id = ?", [str(file), user])
        assert found.fetchall() == [(ratings.by_user.counts[150],)]
