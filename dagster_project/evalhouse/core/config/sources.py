"""The `sources` and `prices` sections: where the input lies, and what it leaves unsaid."""

import re
from collections.abc import Collection, Iterable
from datetime import timedelta
from typing import Literal, get_args
from urllib.parse import urlsplit

from msgspec.structs import force_setattr

from evalhouse.core.config.ages import FOREVER, parse_age
from evalhouse.core.config.section import Amount, Name, Section
from evalhouse.core.errors import suggest
from evalhouse.core.records import Kind
from evalhouse.core.values import flatten

RUN_FIELDS = (
    "task_id",
    "agent_version",
    "prompt_version",
    "model_name",
    "trial",
    "origin",
    "conversation_id",
    "cluster_id",
    "tenant",
    "retry_count",
)
RUN_FIELD_GROUPS = ("cohorts", "outcomes", "tool_versions", "environment")
_SETTABLE_COLUMNS = {
    "labels": ("reviewer", "criterion"),
    "judgments": ("judge_version", "criterion"),
    "feedback": ("signal",),
    "outcomes": ("name",),
    "tasks": (),
}

Server = Literal["langfuse", "langsmith", "mlflow", "phoenix"]
_SERVER_SCHEMES = tuple(f"{server}://" for server in get_args(Server))
_DEFAULT_AGES = {"since": FOREVER, "overlap": "1d", "score_overlap": "14d"}

S3_SCHEME = "s3://"
_URL = re.compile(r"\w+://")
_S3_PATH = re.compile(r"s3://[\w.-]+(/.*)?")
_ENDPOINT = re.compile(r"https?://[^\s@?#/][^\s@?#]*")


def is_in_bucket(name: str) -> bool:
    return name.startswith(S3_SCHEME)


def is_on_server(name: str) -> bool:
    return name.startswith(_SERVER_SCHEMES)


def _is_address(url: str) -> bool:
    try:
        return bool(_ENDPOINT.fullmatch(url)) and urlsplit(url).port != 0
    except ValueError:
        return False


class Source(Section):
    """Files to load, files in the inbox that need settings, or a server to fetch from.

    The first source that matches a file applies. A server is given a `path` that names it, such
    as phoenix://localhost:6006/support, under which its records are stored.
    """

    path: str = ""
    kind: Kind = "traces"
    format: str | None = None
    set: dict[str, str | dict[str, str]] = {}
    fields: dict[str, str | dict[str, str]] = {}
    endpoint: str | None = None
    profile: str | None = None
    server: Server | None = None
    url: str | None = None
    project: Name | None = None
    env_prefix: str = ""
    since: str | None = None
    overlap: str | None = None
    score_overlap: str | None = None

    def __post_init__(self) -> None:
        if self.server:
            self._check_server()
        else:
            self._check_files()

    def _check_server(self) -> None:
        if not (self.url and _is_address(self.url)):
            raise ValueError(
                "a server needs a `url` such as https://host:6006, with no credentials in it."
            )
        if not self.project and self.server != "langfuse":  # whose keys belong to one project
            raise ValueError(f"a source on {self.server} needs the name of its `project`.")
        name = f"{self.server}://{self.address.partition('://')[2]}/{self.project or ''}".rstrip(
            "/"
        )
        of_files = self.format or self.endpoint or self.profile or self.kind != "traces"
        if of_files or self.path not in ("", name):
            raise ValueError("a server has no `path`, `kind`, `format`, `endpoint` or `profile`.")
        for key in _DEFAULT_AGES:
            self.age(key)
        force_setattr(self, "path", name)

    def _check_files(self) -> None:
        for key in ("url", "project", "env_prefix", *_DEFAULT_AGES):
            if getattr(self, key):
                raise ValueError(f"`{key}` needs a `server`: {', '.join(get_args(Server))}.")
        if not self.path:
            raise ValueError("a source needs a `path` or a `server`.")
        # Neither address is quoted, since a refused one may hold a password.
        if _URL.match(self.path) and not _S3_PATH.fullmatch(self.path):
            raise ValueError(
                "a source's path is on disk, or is s3://BUCKET/PATTERN with a plain bucket name."
            )
        if self.endpoint is not None and not _ENDPOINT.fullmatch(self.endpoint):
            raise ValueError(
                "an endpoint is an address such as https://host:9000, with no credentials in it."
            )
        if (self.endpoint or self.profile) and not is_in_bucket(self.path):
            raise ValueError("`endpoint` and `profile` are for a path that starts with s3://.")

    @property
    def address(self) -> str:
        """A server's `url`, without the end that LangSmith's own setting may have."""
        url = (self.url or "").rstrip("/")
        return url.removesuffix("/v1").removesuffix("/api") if self.server == "langsmith" else url

    def age(self, key: str) -> timedelta | None:
        """A server's `since`, `overlap` or `score_overlap`. None is forever."""
        return parse_age(key, getattr(self, key) or _DEFAULT_AGES[key])

    @property
    def bucket(self) -> str | None:
        return self.path.split("/")[2] if is_in_bucket(self.path) else None

    @property
    def reader(self) -> str | None:
        """The user's own reader, when `format` names one as module:function."""
        return self.format if ":" in (self.format or "") else None

    @property
    def built_in_format(self) -> str | None:
        return None if self.reader else self.format

    @property
    def values(self) -> dict[str, str]:
        """`set`, by dotted name."""
        return flatten(self.set)

    @property
    def renames(self) -> dict[str, str]:
        """`fields`, by dotted name."""
        return flatten(self.fields)

    def check_names(self, cohorts: Collection[str]) -> None:
        """Refuse a name in `set` or `fields` that would have no effect."""
        if self.kind != "traces":
            names, known = list(self.values), list(_SETTABLE_COLUMNS[self.kind])
        else:
            groups = tuple(f"{group}." for group in RUN_FIELD_GROUPS)
            names = [name for name in self.values | self.renames if not name.startswith(groups)]
            known = [*RUN_FIELDS, *cohorts, *(f"{group}NAME" for group in groups)]
        for name in names:
            if name not in known:
                raise ValueError(
                    f"the source '{self.path}' names the unknown field '{name}'. "
                    f"{suggest(name, known)}"
                )
        if self.values.get("origin", "suite") not in ("suite", "production"):
            raise ValueError(f"the origin of the source '{self.path}' must be suite or production.")


def check_places(sources: Iterable[Source]) -> None:
    """Refuse one name for two buckets or two servers' projects, since input is known by name."""
    access: dict[str | None, tuple[str | None, str | None]] = {}
    servers = set()
    for source in sources:
        if source.path in servers:
            raise ValueError(f"two sources name {source.path}. Give each a `project` of its own.")
        if source.server:
            servers.add(source.path)
        own = source.endpoint, source.profile
        if access.setdefault(source.bucket, own) != own:
            raise ValueError(
                f"the sources in the bucket '{source.bucket}' need the same endpoint and profile."
            )


class Price(Section):
    """US dollars per million tokens. Cached tokens cost as much as others unless priced here."""

    input: Amount
    output: Amount
    cache_read: Amount | None = None
    cache_write: Amount | None = None
