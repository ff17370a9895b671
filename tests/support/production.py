"""Days of production, in which the search tool can stop finding anything."""

from datetime import UTC, datetime, time, timedelta
from random import Random

TODAY = datetime.combine(datetime.now(UTC).date(), time(), UTC)
FIRST_DAY = TODAY - timedelta(days=26)


def day_of(number):
    return (FIRST_DAY + timedelta(days=number)).date()


def runs_of(number, *, is_broken=False, failing_customer=None, size=120):
    """One day's runs. A third search, and fail nine times in ten while the tool is broken."""
    rng, runs = Random(number), []
    for index in range(size):
        searches, customer = index % 3 == 0, f"firm-{index % 4}"
        is_hit = is_broken and searches
        tool = {"name": "search" if searches else "lookup", "arguments": {"q": "a"}}
        run = {
            "run_id": f"r{number}-{index}",
            "agent_version": "v1",
            "prompt_version": "p2" if is_broken else "p1",
            "started_at": (FIRST_DAY + timedelta(days=number, minutes=5 * index)).isoformat(),
            "input": "my private question",
            "tool_calls": [tool | {"result": [] if is_hit else ["found"]}],
            "output": "An answer.",
            "cohorts": {"channel": rng.choice(["chat", "email"]), "customer": customer},
            "outcomes": {
                "success": rng.random() > (0.9 if is_hit else 0.1),
                "escalated": rng.random() < (0.9 if customer == failing_customer else 0.05),
            },
        }
        runs.append(run)
    return runs
