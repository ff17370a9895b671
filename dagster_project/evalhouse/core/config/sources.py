"""The `sources` and `prices` sections: where files lie, and what they leave unsaid."""

import re
from collections.abc import Collection, Iterable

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

S3_SCHEME = "s3://"
_URL = re.compile(r"\w+://")
_S3_PATH = re.compile(r"s3://[\w.-]+(/.*)?")
_ENDPOINT = re.compile(r"https?://[^\s@?#/][^\s@?#]*")


def is_in_bucket(name: str) -> bool:
    return name.startswith(S3_SCHEME)


class Source(Section):
    """Files to load, or files in the inbox that need settings. The first match applies."""

    path: Name
    kind: Kind = "traces"
    format: str | None = None
    set: dict[str, str | dict[str, str]] = {}
    fields: dict[str, str | dict[str, str]] = {}
    endpoint: str | None = None
    profile: str | None = None

    def __post_init__(self) -> None:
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


def check_buckets(sources: Iterable[Source]) -> None:
    """Refuse one bucket name for two buckets, since an object is known by bucket and key."""
    access: dict[str | None, tuple[str | None, str | None]] = {}
    for source in sources:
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
