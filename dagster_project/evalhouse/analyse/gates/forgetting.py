"""Takes names out of past decisions, which keep their ids and replay to the same figures.

A name is replaced wherever it stands in the evidence, so a new field needs nothing here.
"""

import re
import secrets
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from evalhouse.analyse.gates import archive
from evalhouse.analyse.gates.evidence import Evidence
from evalhouse.analyse.gates.log import Entry, Log
from evalhouse.analyse.pairing.selection import ALL, DAY
from evalhouse.core.errors import EvalhouseError

_REMOVED = "[removed:"
_PLAIN_TYPES = (bytes, datetime)


def forget_names(folder: Path, gone: set[str], gone_from: Callable[[Evidence], set[str]]) -> None:
    """Give each name a random stand-in, and delete the evidence that held it.

    Args:
        folder: The workspace's decisions.
        gone: The names to take out of every decision.
        gone_from: Finds further ones in a decision's evidence.
    """
    log, revised = Log(folder), {}
    stand_ins: dict[str, str] = defaultdict(lambda: f"{_REMOVED}{secrets.token_hex(6)}]")
    with log.writing():
        evidence_ids, names = {entry.evidence_id for entry in log.entries}, set(gone)
        for evidence_id, evidence in _readable(folder, evidence_ids):
            found = gone_from(evidence)
            names |= found
            if (cleared := without_names(evidence, gone | found, stand_ins)) is not evidence:
                packed = archive.Packed(cleared)
                packed.store(folder)
                revised[evidence_id] = packed.id
        reword = _rewording(names, [t for e in log.entries for t in _prose(e).values()], stand_ins)
        log.rewrite([replace(e, **_renamed(_prose(e), reword, keys=False)) for e in log.entries])
        archive.revise(folder, revised, evidence_ids)


def without_names(evidence: Evidence, names: set[str], stand_ins: Mapping[str, str]) -> Evidence:
    """The evidence with stand-ins for the names. The very same object if it holds none."""
    data = msgspec.to_builtins(evidence, builtin_types=_PLAIN_TYPES)
    names = {n for n in names - _words_with_meaning(evidence) if not n.startswith(_REMOVED)}
    task_ids = {task.task_id for task in evidence.tasks}.union(
        *(s.task_ids for s in evidence.sides)
    )
    texts = set(_texts(data))
    sentences = {text for text in texts - task_ids if " " in text}
    reword = _rewording(names, list(sentences), stand_ins)
    new = {text: worded for text in sentences if (worded := reword(text)) != text}
    new |= {name: stand_ins[name] for name in names & texts}
    if not new:
        return evidence
    if not evidence.task_order and not task_ids.isdisjoint(new):
        data["task_order"] = sorted(task_ids)
    data = _renamed(data, lambda text: new.get(text, text))
    return msgspec.convert(data, Evidence, builtin_types=_PLAIN_TYPES)


def _words_with_meaning(evidence: Evidence) -> set[str]:
    """Texts that judging reads for what they say. They stay, even if a name is spelt the same."""
    words = {*_texts(msgspec.json.schema(Evidence)), *ALL, DAY, "task", "cohort", "set"}
    words |= {evidence.baseline or "", evidence.candidate, *(r.metric for r in evidence.rules)}
    for side in evidence.sides:
        words |= {*side.columns, *filter(None, side.trials)}
        words |= {value if name == DAY else name for (name, value), _ in side.cohorts}
    return words


def _readable(folder: Path, evidence_ids: set[str]) -> Iterator[tuple[str, Evidence]]:
    for evidence_id in sorted(evidence_ids):
        with suppress(EvalhouseError):  # damaged, so `archive.revise` deletes what is left of it
            yield evidence_id, archive.load(folder, evidence_id)


def _prose(entry: Entry) -> dict[str, Any]:
    """The fields that may quote a name: all but ids, versions, and who decided what."""
    fixed = ("baseline", "candidate", "verdict", "decided_by", "resolves")
    return {
        name: value
        for name, value in msgspec.structs.asdict(entry).items()
        if name not in fixed and not name.endswith(("_id", "_version", "_versions"))
    }


def _rewording(names: set[str], texts: Any, stand_ins: Mapping[str, str]) -> Callable[[str], str]:
    """A function that replaces the names in any of these texts, where they are whole words."""
    whole = "\n".join(_texts(texts))
    quoted = [name for name in names if name and name in whole and not name.startswith(_REMOVED)]
    if not quoted:
        return str
    choices = "|".join(map(re.escape, sorted(quoted, key=len, reverse=True)))
    pattern = re.compile(rf"(?<!\w)(?<!\w[.-])(?:{choices})(?![.-]?\w)")
    return lambda text: pattern.sub(lambda found: stand_ins[found[0]], text)


def _texts(data: Any) -> Iterator[str]:
    if isinstance(data, str):
        yield data
    elif isinstance(data, dict | list | tuple):
        for each in data.items() if isinstance(data, dict) else data:
            yield from _texts(each)


def _renamed(data: Any, rename: Callable[[str], str], *, keys: bool = True) -> Any:
    if isinstance(data, dict):
        return {_renamed(k, rename) if keys else k: _renamed(v, rename) for k, v in data.items()}
    if isinstance(data, list | tuple):
        return [_renamed(each, rename) for each in data]
    return rename(data) if isinstance(data, str) else data
