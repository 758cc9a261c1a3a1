import pytest

from sluicegate.sql.logged_tables import tables_in_logged


@pytest.mark.parametrize(
    "sql",
    [
        'create table t as with c as (select 1 from "Shop".raw.a) select 1 from c join b on true',
        "select 'from x' from \"Shop\".raw.a join b on note = 'cut sho",
        'select 1 /* from x */ from "Shop".raw.a join b on (id in (1,',
    ],
)
def test_the_tables_of_a_logged_query_are_found_even_if_it_is_cut_short(sql):
    assert tables_in_logged(sql, "postgres") == {("shop", "raw", "a"), ("b",)}
