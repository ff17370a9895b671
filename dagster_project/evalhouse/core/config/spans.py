"""The `spans` section: what a span is, where its own attributes do not say."""

from evalhouse.core.config.section import Name, Section


class Spans(Section):
    """Names of spans and tools. A name may be a pattern with `*` and `?`."""

    evaluators: tuple[Name, ...] = ()
    plumbing: tuple[Name, ...] = ()
    retrievers: tuple[Name, ...] = ()

    def roles(self) -> list[tuple[str, str]]:
        """Each pattern with its role."""
        named = {
            "evaluator": self.evaluators,
            "plumbing": self.plumbing,
            "retriever": self.retrievers,
        }
        return [(pattern, role) for role, patterns in named.items() for pattern in patterns]
