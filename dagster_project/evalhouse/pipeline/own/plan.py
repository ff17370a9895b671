"""What a build is to do with a team's models: what each needs, and when it can run."""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path, PurePath
from typing import Literal

import msgspec
import xxhash
from filelock import FileLock
from msgspec import Struct, structs

from evalhouse.core.files import write_atomically
from evalhouse.core.workspace import Workspace
from evalhouse.pipeline.dbt import project_version
from evalhouse.pipeline.deriving import RECORD_FOLDERS, RUN_FOLDERS
from evalhouse.pipeline.own import project
from evalhouse.pipeline.own.files import dbt_paths, table_paths
from evalhouse.pipeline.own.metrics import code_of
from evalhouse.pipeline.own.project import Node, reached
from evalhouse.pipeline.own.tables import SCHEMA, table_name

_METRICS = "models/metrics/"


class Model(Struct, frozen=True, kw_only=True):
    """One model. Nodes go by a key: `models/NAME`, `tables/NAME`, or the name of one of ours.

    Attributes:
        relation: Where dbt builds it. None if it is ephemeral, or cannot be built.
        parents: What it reads.
        needs: Itself, and all that it and its tests read, directly or not.
        is_late: Whether it must wait for the analysis.
        problem: Why it cannot be built.
    """

    name: str
    path: str
    relation: str | None = None
    description: str = ""
    columns: dict[str, str] = {}
    better: Literal["higher", "lower"] | None = None
    parents: list[str] = []
    needs: set[str] = set()
    is_late: bool = False
    problem: str | None = None

    @property
    def key(self) -> str:
        return f"models/{self.name}"

    @property
    def is_ephemeral(self) -> bool:
        return not (self.relation or self.problem)

    @property
    def is_metric(self) -> bool:
        return self.path.startswith(_METRICS)


class Test(Struct, frozen=True):
    """A dbt test. If it fails, its `owners` are broken."""

    name: str
    owners: list[str]


class Plan(Struct, frozen=True):
    """`packed` is for dbt. `faults` are its messages on the files that it refused, by path."""

    packed: bytes = b""
    models: list[Model] = []
    tests: dict[str, Test] = {}
    faults: dict[str, str] = {}


def plan_of(workspace: Workspace) -> Plan:
    """The plan for the files as they are now. Parsing takes seconds, so the last plan is kept."""
    if not (paths := dbt_paths(workspace)):
        return Plan()
    contents, refused = project.read_files(workspace, paths)
    tables = sorted(set(map(table_name, table_paths(workspace))))
    basis = xxhash.xxh3_128(msgspec.json.encode([project_version(), contents, refused, tables]))
    folder = project_folder(workspace).parent
    path = folder / f"plan-{basis.hexdigest()}.msgpack"
    folder.mkdir(exist_ok=True)
    with FileLock(folder / "plan.lock"):  # Dagster asks for the lineage at any time
        with suppress(FileNotFoundError, msgspec.DecodeError):
            return msgspec.msgpack.decode(path.read_bytes(), type=Plan)
        published = project.published_tables(workspace)
        parsed, faults = project.parse_the_sound(
            project_folder(workspace), contents, published, tables
        )
        plan = _planned(parsed.manifest, published) if parsed else Plan()
        plan = _with_faults(plan, refused | faults, contents)
        plan = structs.replace(plan, packed=parsed.packed if parsed else b"")
        for outdated in folder.glob("plan-*"):
            outdated.unlink()
        write_atomically(path, msgspec.msgpack.encode(plan))
    return plan


def project_folder(workspace: Workspace) -> Path:
    return workspace.private / "models" / "project"


def early_tables(published: Mapping[str, Node]) -> set[str]:
    """Those of evalhouse's tables that are complete before the analysis begins."""
    folders = (*RUN_FOLDERS, *RECORD_FOLDERS)
    return {name for name, node in published.items() if node["fqn"][1] in folders}


def _planned(manifest: Node, published: Mapping[str, Node]) -> Plan:
    nodes = manifest["nodes"] | manifest["sources"] | manifest["unit_tests"]
    keys = {id_: _key(node) for id_, node in nodes.items()}
    parents = {id_: [keys[each] for each in manifest["parent_map"][id_]] for id_ in nodes}
    own = {id_: node for id_, node in nodes.items() if keys[id_].startswith("models/")}
    edges, tests = {keys[id_]: set(parents[id_]) for id_ in own}, {}
    for id_, node in own.items():
        named = _plainly_named(node["raw_code"])
        edges[keys[id_]].update(key for key in keys.values() if key.lower() in named)
    for id_, node in nodes.items():
        if node["resource_type"] in ("test", "unit_test"):
            owners = [keys[each]] if (each := node.get("attached_node")) else parents[id_]
            tests[id_] = Test(node["name"], [owner for owner in owners if "/" in owner])
            for owner in tests[id_].owners:
                edges.setdefault(owner, set()).update(parents[id_])
    models = [_model(node, parents[id_], reached([keys[id_]], edges)) for id_, node in own.items()]
    for_metrics = {key for each in models if each.is_metric for key in each.needs}
    late = published.keys() - early_tables(published)
    return Plan(models=[_timed(each, late, for_metrics) for each in models], tests=tests)


def _plainly_named(sql: str) -> set[str]:
    """The keys of what a model reads without `ref` or `source`, which dbt does not see."""
    code = code_of(sql).replace('"', "")
    tables = re.findall(rf"\b{SCHEMA}\.(\w+)", code)
    read = set(re.findall(r"\b(?:from|join)\s+(?:main\.)?(\w+)", code))
    models = read.difference(re.findall(r"(\w+)\s+as\s*\(", code))
    return {*(f"{SCHEMA}/{name}" for name in tables), *(f"models/{name}" for name in models)}


def _key(node: Node) -> str:
    if node["resource_type"] == "source":
        return f"{node['schema']}/{node['identifier'].lower()}"
    is_own = node["resource_type"] == "model" and node["package_name"] == project.PROJECT
    return f"models/{node['name']}" if is_own else str(node["name"])


def _model(node: Node, parents: list[str], needs: set[str]) -> Model:
    meta = node["meta"] | node["config"]["meta"]
    better = meta.get("better", meta.get("direction"))
    model = Model(
        name=node["name"],
        path=node["original_file_path"],
        relation=node["relation_name"],
        description=node["description"],
        columns={name.lower(): each["description"] for name, each in node["columns"].items()},
        parents=parents,
        needs=needs,
    )
    if not model.is_metric:
        return model
    if better not in ("higher", "lower", None):
        return structs.replace(model, problem=f"`better` is '{better}'. Write higher or lower.")
    if not model.relation:
        return structs.replace(model, problem="A metric cannot be ephemeral.")
    return structs.replace(model, better=better)


def _timed(model: Model, late: Collection[str], for_metrics: Collection[str]) -> Model:
    """The model with its stage. One that no metric needs waits to see the custom metrics too."""
    awaited = sorted(model.needs.intersection(late))
    if "build_info" in awaited:
        return structs.replace(model, problem="It needs build_info, which is written after it.")
    if model.is_metric and awaited:
        why = (
            f"It needs {awaited[0]}, which is made after the metrics. Read runs, steps and tables."
        )
        return structs.replace(model, problem=why)
    wants_metrics = "run_metrics" in model.needs and model.key not in for_metrics
    return structs.replace(model, is_late=bool(awaited) or wants_metrics)


def _with_faults(plan: Plan, faults: Mapping[str, str], contents: Mapping[str, bytes]) -> Plan:
    """Mark the models that were refused, and those that may have lost tests or a direction."""
    by_path = {each.path: each for each in plan.models}
    others = {path: why for path, why in faults.items() if not project.is_model(path)}
    for other in (path for path in others if not path.endswith(".md")):
        for path, model in by_path.items():
            text = contents.get(other, model.name.encode()).decode()  # unread, it may name any
            names = {key.partition("/")[2] for key in model.needs if "/" in key}
            if not names.isdisjoint(re.findall(r"\w+", text)):
                by_path[path] = structs.replace(
                    model, problem=f"It needs {other}, which is broken."
                )
    for path in faults.keys() - others.keys():
        by_path[path] = Model(name=PurePath(path).stem, path=path, problem=faults[path])
    return structs.replace(plan, models=list(by_path.values()), faults=others)
