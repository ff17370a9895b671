"""What builds and commands call. Nothing here fails them, or costs anything without `notify`."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from evalhouse.core.errors import EvalhouseError
from evalhouse.core.failures import explained, is_interrupt
from evalhouse.core.text import counted
from evalhouse.core.workspace import Workspace

if TYPE_CHECKING:
    from evalhouse.analyse.gates.scorecard import Scorecard
    from evalhouse.pipeline.notify.outbox import Mailbox

_FAILING = "builds fail"


def tell_news(workspace: Workspace, card: "Scorecard | None" = None) -> None:
    """Tell what the published warehouse shows, and a command's verdict if it is a block."""

    def post(mailboxes: list["Mailbox"]) -> None:
        from evalhouse.pipeline.notify.news import of_block, published_news

        news = [of_block(workspace, card)] if card and card.verdict == "block" else []
        news += published_news(workspace)
        for each in mailboxes:
            each.add(news)
            each.is_new = False
            if card is None:  # a build has just succeeded
                each.forget(_FAILING)

    _send(workspace, post)


@contextmanager
def telling_of_failure(workspace: Workspace) -> Iterator[None]:
    """Tell if the block fails, unless that was told and no build has succeeded since."""
    try:
        yield
    except Exception as error:
        cause = explained(error)

        def post(mailboxes: list["Mailbox"]) -> None:
            from evalhouse.pipeline.notify.outbox import News
            from evalhouse.present.messages import of_failure

            for each in mailboxes:
                each.add([News([_FAILING], of_failure(cause))])

        if not is_interrupt(error):
            _send(workspace, post)
        raise


def _send(workspace: Workspace, post: Callable[[list["Mailbox"]], None]) -> None:
    """Let `post` add to the outbox, and deliver all that waits in it."""
    try:
        recipients = workspace.config.notify
    except EvalhouseError:  # which is then the failure that the caller reports
        return
    if not recipients:
        return
    from evalhouse.pipeline.notify.delivery import DeliveryError, deliver
    from evalhouse.pipeline.notify.outbox import open_outbox

    try:
        with open_outbox(workspace) as outbox:
            mailboxes = list(map(outbox.of, recipients))
            post(mailboxes)
            outbox.save()
            for number, (recipient, mailbox) in enumerate(zip(recipients, mailboxes, strict=True)):
                try:
                    while mailbox.waiting:
                        deliver(mailbox.waiting[0], recipient, workspace)
                        del mailbox.waiting[0]
                        outbox.save()
                except DeliveryError as error:
                    count = counted(len(mailbox.waiting), "message")
                    _warn(f"Entry {number + 1} of `notify` did not get {count}: {error}.")
    except Exception as error:
        if is_interrupt(error):
            raise
        _warn(f"`notify` could not do its work ({type(error).__name__}).")


def _warn(problem: str) -> None:
    print(f"Warning: {problem} The next build tries again.", file=sys.stderr)
