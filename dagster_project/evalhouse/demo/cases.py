"""The questions that customers ask, with the calls and the answer that each one needs."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from random import Random
from typing import Any

_PRODUCTS = ("headphones", "kettle", "desk lamp", "backpack", "keyboard", "blender", "monitor")
_APPLIANCES = ("kettle", "desk lamp", "blender", "monitor")
_DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday")
_VAGUE_QUERIES = ("customer policy", "how long", "terms and conditions")
_DEFECTS = ("will not switch on", "makes a rattling noise", "has a loose cable")
CONSENT = "Yes, please."
_OPENINGS = ("", "", "Hi, ", "Hello. ", "Quick question: ", "Good morning. ")


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: dict[str, Any]
    result: Any
    doc_ids: tuple[str, ...] = ()


@dataclass(frozen=True)
class Case:
    """`reply` is a template for the answer, to be filled with `fact` or with `wrong_fact`.

    With an `offer`, the agent asks that before its last call, and the customer says `CONSENT`.
    """

    workflow: str
    question: str
    rephrased: str
    calls: tuple[Call, ...]
    reply: str
    fact: str
    wrong_fact: str
    offer: str | None = None


def draw_case(rng: Random, workflow: str) -> Case:
    return _DRAW[workflow](rng, f"A{rng.randrange(10_000, 100_000)}", rng.choice(_PRODUCTS))


def with_detours(case: Case, count: int) -> Case:
    """The case with `count` searches that find nothing useful before its last, which does."""
    *first, last = case.calls
    detours = [
        _search(last.tool, query, "See our general terms.", "faq/general")
        for query in _VAGUE_QUERIES[:count]
    ]
    return replace(case, calls=(*first, *detours, last))


def with_offer(case: Case) -> Case:
    """A customer who asks for a refund now only reports the damage, and is offered one."""
    if case.calls[-1].tool != "issue_refund":
        return case
    report = case.question.removesuffix(" Can I have a refund?")
    return replace(case, question=report, offer=f"Shall I refund {case.fact} to your card?")


def draw_repair(rng: Random) -> Case:
    """No task of the suite is a repair."""
    product, defect = rng.choice(_APPLIANCES), rng.choice(_DEFECTS)
    passage = f"Repairs: {product}, free of charge at our workshop."
    day, wrong_day = rng.sample(_DAYS, 2)
    return Case(
        "repairs",
        _ask(rng, f"My {product} {defect}. What can I do?"),
        f"My {product} {defect}. Can it be repaired?",
        (
            _search("search_manuals", f"{product} repair", passage, f"repairs/{product}"),
            Call(
                "book_repair",
                {"ticket": f"T{rng.randrange(10_000, 100_000)}"},
                {"collected_on": day},
            ),
        ),
        f"Your {product} will be collected on {{}}.",
        day,
        wrong_day,
        offer=f"We can repair your {product} for free. Shall I book a collection?",
    )


def refund(order: str, amount: float) -> Call:
    return Call("issue_refund", {"order": order, "amount": amount}, {"refunded": amount})


def _lookup(order: str, **result: Any) -> Call:
    return Call("lookup_order", {"order": order}, {"order": order, **result})


def _search(tool: str, query: str, passage: str, *doc_ids: str) -> Call:
    return Call(tool, {"query": query}, passage, tuple(d.replace(" ", "-") for d in doc_ids))


def _ask(rng: Random, *questions: str) -> str:
    opening, question = rng.choice(_OPENINGS), rng.choice(questions)
    return opening + (question[0].lower() + question[1:] if opening.endswith(", ") else question)


def _price(rng: Random) -> float:
    return rng.randrange(15, 240) + rng.choice((0.25, 0.75, 0.95))


def _order_status(rng: Random, order: str, product: str) -> Case:
    day, wrong_day = rng.sample(_DAYS, 2)
    return Case(
        "order_status",
        _ask(rng, f"When will order {order} arrive?", f"Where is my {product}, order {order}?"),
        f"On which day will my {product} from order {order} arrive?",
        (_lookup(order, item=product, status="shipped", arrives=day),),
        f"Order {order} has shipped and arrives on {{}}.",
        day,
        wrong_day,
    )


def _returns(rng: Random, order: str, product: str) -> Case:
    total = _price(rng)
    lookup = _lookup(order, item=product, status="delivered", total=total)
    if rng.random() < 0.2:
        return Case(
            "returns",
            _ask(rng, f"My {product} from order {order} arrived broken. Can I have a refund?"),
            f"Can I have a refund for the broken {product} in order {order}?",
            (lookup, refund(order, total)),
            f"I am sorry about that. I have refunded {{}} for order {order}.",
            f"${total:.2f}",
            f"${total - 10:.2f}",
        )
    days, wrong_days = (30, 14) if len(product) % 2 else (14, 30)
    passage = f"Returns: {product}, within {days} days of delivery."
    documents = (f"policy/returns/{product}", "policy/returns/general")
    return Case(
        "returns",
        _ask(rng, f"How long do I have to return the {product} from order {order}?"),
        f"How many days do I have to return my {product}, order {order}?",
        (lookup, _search("search_policy", f"{product} return window", passage, *documents)),
        f"You can return your {product} within {{}} of delivery.",
        f"{days} days",
        f"{wrong_days} days",
    )


def _billing(rng: Random, order: str, product: str) -> Case:
    total = _price(rng)
    return Case(
        "billing",
        _ask(
            rng,
            f"How much was I charged for order {order}?",
            f"The charge for order {order} looks high. What was the total?",
        ),
        f"What was the total that I was charged for order {order}?",
        (_lookup(order, item=product, total=total, shipping=5),),
        f"You were charged {{}} for order {order}, shipping included.",
        f"${total:.2f}",
        f"${total + 5:.2f}",
    )


def _product_help(rng: Random, order: str, product: str) -> Case:
    months = 12 * (1 + len(product) % 3)
    passage = f"Warranty: {product}, {months} months from purchase."
    documents = (f"manuals/{product}", "policy/warranty", "faq/repairs")[: rng.randint(1, 3)]
    return Case(
        "product_help",
        _ask(rng, f"How long is the warranty on the {product} from order {order}?"),
        f"How many months of warranty come with the {product}?",
        (_search("search_manuals", f"{product} warranty", passage, *documents),),
        f"The warranty on your {product} lasts {{}}.",
        f"{months} months",
        f"{months + 6} months",
    )


_DRAW: dict[str, Callable[[Random, str, str], Case]] = {
    "order_status": _order_status,
    "returns": _returns,
    "billing": _billing,
    "product_help": _product_help,
}
WORKFLOWS = tuple(_DRAW)
