"""Sends one message: by a POST through no proxy and after no redirect, or to a command's stdin."""

import os
import subprocess
from contextlib import closing
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from string import Template
from urllib.parse import quote

import msgspec

from evalhouse.core.config.notify import Recipient, webhook_address
from evalhouse.core.workspace import Workspace
from evalhouse.pipeline.notify.outbox import Letter
from evalhouse.present.messages import plain_text

_SLACK_OPTIONS = dict.fromkeys(("mrkdwn", "link_names", "unfurl_links", "unfurl_media"), False)


class DeliveryError(Exception):
    """Says why in words of our own, since a library's, a server's or a command's can hold a URL."""


def deliver(letter: Letter, recipient: Recipient, workspace: Workspace) -> None:
    message, name = letter.message, workspace.root.name
    text = plain_text(message, name)
    if recipient.url and recipient.format != "json":
        body = {"text": text.replace("&", "&amp;"), **_SLACK_OPTIONS}
    else:
        body = {"id": letter.id, "event": message.event, "at": letter.at, "workspace": name}
        body |= {"text": text, **message.facts}
    if recipient.url:
        _post(recipient.url, msgspec.json.encode(body), recipient.timeout_seconds)
    else:
        _run(recipient, msgspec.json.encode(body) + b"\n", workspace)


def _post(url: str, body: bytes, timeout: float) -> None:
    for variable in Template(url).get_identifiers():
        if not os.environ.get(variable):
            raise DeliveryError(f"{variable} is not set")
    try:
        address = webhook_address(Template(url).safe_substitute(os.environ))
    except ValueError as error:
        raise DeliveryError(str(error)) from None
    target = address._replace(scheme="", netloc="", fragment="").geturl()
    kind = HTTPSConnection if address.scheme == "https" else HTTPConnection
    try:
        with closing(kind(address.netloc, timeout=timeout)) as connection:
            path = quote(target, safe="%/?&=:@!$'()*+,;") or "/"
            connection.request("POST", path, body, {"content-type": "application/json"})
            status = connection.getresponse().status
    except (HTTPException, OSError, ValueError) as error:
        raise DeliveryError(f"the webhook could not be reached ({type(error).__name__})") from None
    if not 200 <= status < 300:
        raise DeliveryError(f"the webhook answered {status}")


def _run(recipient: Recipient, body: bytes, workspace: Workspace) -> None:
    try:
        code = subprocess.run(
            recipient.arguments,
            input=body,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd=workspace.root,
            timeout=recipient.timeout_seconds,
            check=False,
        ).returncode
    except subprocess.TimeoutExpired:
        raise DeliveryError("the command took longer than its timeout_seconds") from None
    except OSError as error:
        raise DeliveryError(f"the command could not be started ({error.strerror})") from None
    if code:
        raise DeliveryError(f"the command exited with {code}")
