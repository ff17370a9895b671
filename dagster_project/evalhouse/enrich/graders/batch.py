"""The Python half of grading tonight's batch."""

from itertools import chain

from evalhouse.core.plugins import PluginHost
from evalhouse.core.storage.connections import Connection
from evalhouse.core.workspace import Workspace
from evalhouse.enrich.graders.assignment import assign_contracts
from evalhouse.enrich.graders.checks import built_in_findings, store_findings
from evalhouse.enrich.graders.expired import recall_grades
from evalhouse.enrich.graders.hidden.twins import store_twins
from evalhouse.enrich.graders.own import own_findings
from evalhouse.enrich.graders.resolution import Resolver
from evalhouse.enrich.graders.turns import list_turns
from evalhouse.ingest.redaction import redactor_of


def prepare_grades(db: Connection, workspace: Workspace) -> int:
    """Fill `scratch.grading` for the dbt models, and count the distinct contracts."""
    redactor = redactor_of(workspace)
    resolver = Resolver(workspace.config, workspace.root, redactor)
    contracts = assign_contracts(db, resolver)
    list_turns(db, is_shard=bool(workspace.shard))
    recall_grades(db)
    store_twins(db, redactor)
    with PluginHost(workspace.config.plugins.timeout_seconds) as host:
        own = own_findings(db, contracts, resolver.own, workspace.root, redactor, host)
        store_findings(db, chain(built_in_findings(db, contracts, redactor), own), redactor)
    return len(contracts)
