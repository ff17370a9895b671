"""Lets one shard derive a run whose traces lie in several.

The shard of the run's first trace copies them all to a raw database that lasts for one pass of dbt.
"""

from contextlib import ExitStack
from pathlib import Path

from evalhouse.core.storage.connections import attached, create_database, open_in_memory, quote
from evalhouse.core.storage.migrations import migrate
from evalhouse.core.workspace import Workspace
from evalhouse.pipeline.cluster.resharding import pull_spans
from evalhouse.pipeline.cluster.routing import belongs_to

_IS_WANTED = "trace_id in (from wanted)"


def borrowed_database(shard: Workspace) -> Path:
    return shard.private / "borrowed.duckdb"


def own_links(shard: Workspace) -> str:
    """SQL for the coordinator's links, with `is_here` true for the runs that this shard derives."""
    links = "home_scratch.settings.links"
    own_runs = f"select run_id from {links} where trace_number = 1 and {belongs_to(shard)}"
    return f"select * replace (run_id in ({own_runs}) as is_here) from {links}"


def borrow_traces(shard: Workspace) -> None:
    """Fill the shard's borrowed database. No shard may have its raw database open meanwhile."""
    home, path = shard.home, borrowed_database(shard)
    create_database(path)
    with open_in_memory() as db, ExitStack() as stack:
        db.execute(f"attach {quote(path)} as borrowed; use borrowed")
        migrate(db)
        stack.enter_context(attached(db, home.scratch_database, "home_scratch"))
        stack.enter_context(attached(db, home.raw_database, "home_raw"))
        db.execute(f"""
            create temp table wanted as select trace_id from ({own_links(shard)}) where is_here;
            insert into files by name from home_raw.files;
            insert into kept_runs by name from home_raw.kept_runs where {_IS_WANTED}
        """)
        [(last_file_id,)] = db.execute("select max(file_id) from files").fetchall()
        for lender in home.shards:
            if db.execute(f"from wanted where {belongs_to(lender)} limit 1").fetchall():
                with attached(db, lender.raw_database, "lender"):
                    pull_spans(db, "lender", _IS_WANTED, last_file_id)
