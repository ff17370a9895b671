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
