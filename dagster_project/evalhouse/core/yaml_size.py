"""Measures YAML without building it, since a few lines of aliases can expand without bound."""

import yaml

MAX_DEPTH = 100
PLAIN_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


def is_oversized(text: str, *, aliased_characters: int) -> bool:
    """Whether the YAML nests too deeply, or its aliases add over `aliased_characters`."""
    sizes: dict[str | None, int] = {}
    open_nodes: list[tuple[str | None, int]] = []
    size, limit = 0, aliased_characters + 20 * len(text)
    for event in yaml.parse(text, PLAIN_LOADER):
        if isinstance(event, yaml.AliasEvent):
            size += sizes.get(event.anchor, 0)
        elif isinstance(event, yaml.ScalarEvent):
            sizes[event.anchor] = len(event.value) + 20
            size += sizes[event.anchor]
        elif isinstance(event, yaml.CollectionStartEvent):
            open_nodes.append((event.anchor, size))
            sizes[event.anchor] = limit  # Until it closes, an alias of it is a circle.
            size += 20
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = open_nodes.pop()
            sizes[anchor] = size - start
        if len(open_nodes) > MAX_DEPTH or size > limit:
            return True
    return False
