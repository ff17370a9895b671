"""Lists and reads objects on S3-compatible storage, through fsspec. It never writes there."""

import io
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from threading import Lock
from typing import TYPE_CHECKING, Any, TypeVar

from evalhouse.core.config.sources import S3_SCHEME, Source
from evalhouse.core.errors import SourceError
from evalhouse.ingest.folders import State

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

Answer = TypeVar("Answer")

CONNECTIONS = 16

_WILDCARD = re.compile(r"[*?\[{\\]")
_REPLACED = "It was replaced or deleted while it was being read. Build again."
_GONE = "NoSuchKey"
# By the server's error code, or else by the class of the client's error.
_ADVICE = {
    ("NoSuchBucket",): "There is no such bucket. Check its name and the endpoint.",
    ("AccessDenied", "AllAccessDisabled", "403"): (
        "Access is denied. The credentials need s3:ListBucket and s3:GetObject."
    ),
    ("InvalidAccessKeyId", "SignatureDoesNotMatch", "InvalidToken", "ExpiredToken"): (
        "The server refuses the credentials. Check that they are its own, and current."
    ),
    ("NoCredentialsError", "PartialCredentialsError"): (
        "There are no credentials. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or a profile."
    ),
    ("ProfileNotFound",): "The AWS profile does not exist. Check `profile` and AWS_PROFILE.",
    ("EndpointConnectionError", "ConnectTimeoutError", "ReadTimeoutError"): (
        "The server does not answer. Check that it runs, and `endpoint` or AWS_ENDPOINT_URL."
    ),
    ("SSLError",): "The server's certificate is not trusted. Name its issuer in AWS_CA_BUNDLE.",
    ("InvalidObjectState",): "It is archived. Restore it, or leave it out of the source's path.",
    ("PreconditionFailed", "InvalidRange", _GONE, "404"): _REPLACED,
}
_OTHER_ADVICE = "The request failed. Check the endpoint, the region and the credentials."

_making_client = Lock()


def list_objects(sources: Iterable[Source]) -> Iterator[tuple[str, State]]:
    """Each object whose name starts as a source's path does, once. Nothing is listed twice."""
    forget_clients()
    listed: list[str] = []
    for source in sorted(sources, key=_prefix):
        if not (prefix := _prefix(source)).startswith(tuple(listed)):
            listed.append(prefix)
            yield from _list(source)


def forget_clients() -> None:
    """Drop the cached clients, so that a long-lived process takes up new credentials."""
    _client.cache_clear()


def download(source: Source, name: str) -> bytes | None:
    """The object as it is now, or None if it is gone. One request gives one version, whole."""
    try:
        return bytes(_ask(source, name, lambda client: client.cat_file(name)))
    except SourceError as error:
        if error.code == _GONE:
            return None
        raise


class ObjectStream(io.RawIOBase):
    """One version of an object. Each read is a request, and fails once another has replaced it."""

    def __init__(self, source: Source, name: str, etag: object) -> None:
        self._source, self._name = source, name
        self._file = _ask(source, name, lambda client: client.open(name, cache_type="none"))
        if _etag(self._file.details) != etag:
            raise _failure(name, "PreconditionFailed")

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        return int(self._file.seek(offset, whence))

    def readinto(self, buffer: "WriteableBuffer", /) -> int:
        return int(_ask(self._source, self._name, lambda _: self._file.readinto(buffer)))


def _prefix(source: Source) -> str:
    return f"{S3_SCHEME}{source.bucket}/{_key_prefix(source)}"


def _key_prefix(source: Source) -> str:
    pattern = source.path.removeprefix(S3_SCHEME).partition("/")[2]
    return _WILDCARD.split(pattern, maxsplit=1)[0]


def _list(source: Source) -> Iterator[tuple[str, State]]:
    """List the source by pages. fsspec's `find` takes a wrong answer for an empty bucket."""
    request = {"Bucket": source.bucket, "Prefix": _key_prefix(source)}
    while True:
        page = _ask(source, source.path, lambda it: it.call_s3("list_objects_v2", **request))
        if "IsTruncated" not in page:  # such as a proxy's sign-in page
            raise _failure(source.path, "NotAListing")
        for each in page.get("Contents", ()):
            if not each["Key"].endswith("/"):  # which stands for a folder
                modified_ns = round(each["LastModified"].timestamp() * 1e3) * 10**6
                name = f"{S3_SCHEME}{source.bucket}/{each['Key']}"
                yield name, (each["Size"], modified_ns, _etag(each))
        if not page["IsTruncated"]:
            return
        request["ContinuationToken"] = page["NextContinuationToken"]


def _etag(details: dict[str, Any]) -> str:
    return str(details["ETag"]).strip('"')


def _ask(source: Source, name: str, request: Callable[[Any], Answer]) -> Answer:
    """Make the request. Only a failure's code is kept, since its text can quote credentials."""
    with _making_client:
        client = _client(source.endpoint, source.profile)
    try:
        return request(client)
    except MemoryError:
        raise
    except Exception as error:
        code = _code_of(error)
    raise _failure(name, code)


def _code_of(error: BaseException) -> str:
    cause: BaseException | None = error
    while cause:
        if isinstance(response := getattr(cause, "response", None), dict):
            return str(response["Error"].get("Code"))
        cause = cause.__cause__ or cause.__context__
    return type(error).__name__


def _failure(name: str, code: str) -> SourceError:
    advice = next((text for codes, text in _ADVICE.items() if code in codes), _OTHER_ADVICE)
    return SourceError(f"{name} cannot be read ({code}). {advice}", code)


@cache
def _client(endpoint: str | None, profile: str | None) -> Any:
    try:
        from s3fs import S3FileSystem
    except ImportError:
        raise SourceError(
            "A source on S3 needs the extra `s3`. Install it with: pip install 'evalhouse[s3]'"
        ) from None
    client = S3FileSystem(
        endpoint_url=endpoint,
        profile=profile,
        max_concurrency=1,  # or it would ask for each object's size before reading it
        use_listings_cache=False,
        skip_instance_cache=True,
        config_kwargs={
            "max_pool_connections": CONNECTIONS,
            "read_timeout": 10,
            "retries": {"mode": "standard", "total_max_attempts": 3},
        },
    )
    client.retries = 2  # these multiply botocore's, and cover an answer that breaks off
    return client
