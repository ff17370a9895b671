from docs.generate_tables import PAGE, reference
from evalhouse.core.workspace import Workspace


def test_the_table_reference_is_up_to_date(demo):
    page = PAGE.read_text(encoding="utf-8")
    assert page.splitlines() == reference(Workspace.open(demo.root)).splitlines(), "Run `make docs`"
