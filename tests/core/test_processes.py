"""Work that no signal reaches, as on a cluster, can still be stopped."""

import time

import pytest

from evalhouse.core.errors import BuildError
from evalhouse.core.processes import Worker, cancelled_unless


def test_a_call_that_hangs_ends_once_it_is_not_wanted():
    worker = Worker()
    worker.send(time.sleep, [(600,)])
    with cancelled_unless(lambda: False), pytest.raises(BuildError, match="has stopped"):
        worker.receive(120)
