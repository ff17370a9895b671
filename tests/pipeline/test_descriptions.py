from evalhouse.core.workspace import Workspace
from evalhouse.pipeline.dbt import load_manifest


def test_every_published_table_and_column_has_a_comment(demo):
    assert demo.value("select count(*) from duckdb_tables()") > 10
    assert (
        demo.rows(
            """
        select table_name, column_name from duckdb_columns() where not internal and comment is null
        union all
        select table_name, null from duckdb_tables() where comment is null
        """
        )
        == []
    )


def test_every_model_is_described(demo):
    nodes = load_manifest(Workspace.open(demo.root))["nodes"].values()
    models = [node for node in nodes if node["resource_type"] == "model"]
    assert len(models) > 10
    assert [each["name"] for each in models if not (each["description"] and each["columns"])] == []


def test_dbt_knows_every_published_table_and_column_by_its_description(demo):
    manifest = load_manifest(Workspace.open(demo.root))
    known = {
        (node["name"], name, described["description"].strip())
        for node in (manifest["nodes"] | manifest["sources"]).values()
        if (node["database"], node["schema"]) == ("warehouse", "main") and node["relation_name"]
        for name, described in {None: node, **node["columns"]}.items()
    }
    published = demo.rows("""
        select table_name, column_name, comment from duckdb_columns()
        where not internal and schema_name = 'main'
        union all
        select table_name, null, comment from duckdb_tables() where schema_name = 'main'
    """)
    described = {(table, column, comment.strip()) for table, column, comment in published}
    assert known == described, "Run `make docs`"
