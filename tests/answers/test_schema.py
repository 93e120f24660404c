import re
from pathlib import Path

from recommender.warehouse.schema import IN_PLACE, KEPT_RECOMMENDATIONS, TABLES

DOCS = Path(__file__).parents[2] / "docs"
COLUMNS = "select table_name, column_name, data_type, comment from duckdb_columns() where not internal"


def test_every_view_and_column_has_a_comment(client, factored):
    views = client(factored, "select view_name, comment from duckdb_views() where not internal")
    assert set(views.view_name) == {*TABLES, IN_PLACE.name, KEPT_RECOMMENDATIONS.name}
    assert views.comment.notna().all()
    columns = client(factored, COLUMNS)
    assert columns.comment.notna().all()
    assert {"stock", "rank"} <= set(columns.query("table_name == 'items'").column_name)


def test_the_table_reference_is_the_real_schema(client, factored):
    columns = client(factored, f"{COLUMNS} and comment not like 'An attribute%' order by table_name, column_index")
    views = client(factored, "select view_name, comment from duckdb_views() where not internal")
    documented = dict(re.findall(r"^### `(\w+)`\n\n(.*?)\n+(?=^#|\Z)", (DOCS / "tables.md").read_text(), re.M | re.S))
    assert set(documented) == set(views.view_name)
    for name, comment in views.to_numpy():
        rows = [
            f"| `{column}` | {kind.replace('TIMESTAMP WITH TIME ZONE', 'TIMESTAMPTZ')} | {meaning} |"
            for _, column, kind, meaning in columns[columns.table_name == name].to_numpy()
        ]
        assert documented[name] == "\n".join([comment, "", "| Column | Type | Meaning |", "|---|---|---|", *rows])


def test_the_docs_name_every_example():
    examples = {file.stem for file in (DOCS.parent / "sql" / "examples").glob("*.sql")}
    section = (DOCS / "queries.md").read_text().split("## Example queries")[1].split("\n## ")[0]
    assert set(re.findall(r"^\| `(\w+)`", section, re.M)) == examples
