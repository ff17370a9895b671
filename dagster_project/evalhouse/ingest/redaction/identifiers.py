"""Personal identifiers: emails, phone numbers, cards and IBANs."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain

from evalhouse.ingest.redaction.rules import END, START, TRIGGER_END, TRIGGER_START, Finding, Rule

_SPACE = " \u00a0"
_NOT_DIGITS = re.compile(r"[^0-9]")
_REFERENCE_LABEL = re.compile(
    r"(?<![a-z])(?:(?P<bare>order|ord|invoice|inv|ticket)|tracking|span|trace|sku|isbn|amount"
    r"|timestamp)s?(?P<id>[ _.-]?(?:ids?|no|number))?(?: is)?[ \\\"':=#._-]*$"
)
_PAYMENT = re.compile(r"card|visa|amex")


def is_reference(before: str, number: str) -> bool:
    """Whether the text before a number names it as an order's or the like, and so not private.

    For a number as long as a card's, "order" is not enough: it takes "order id" or "order number".
    """
    before = before[-48:].lower()
    if not (label := _REFERENCE_LABEL.search(before)):
        return False
    is_explicit = label["id"] or not label["bare"]
    return len(number) < 14 or bool(is_explicit and not _PAYMENT.search(before))


def _follows_reference_label(found: re.Match[str], number: str) -> bool:
    return is_reference(found.string[max(found.start() - 48, 0) : found.start()], number)


# Letters of scripts that put spaces between words: Latin, Greek and Cyrillic.
_LETTER = "A-Za-z\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u052f"
_AT_DOMAIN = rf"((?:[0-9{_LETTER}-]{{1,63}}+\.){{1,8}}[{_LETTER}]{{2,24}}){END}"
_DOMAINS = [re.compile(sign + _AT_DOMAIN) for sign in ("@", "%40")]
_REVERSED_MAILBOX = re.compile(rf"(?:[0-9{_LETTER}_.+-]|(?<=[a-zA-Z])'(?=[oOdD]\b)|[Bb]2%)+")
_VERSION_OR_IMAGE = re.compile(r"v?\d+\.\d|\dx\.(?:png|jpe?g|gif|webp|svg)$")


def _find_emails(text: str) -> Iterator[Finding]:
    # From the @ outwards: a search for one character is many times faster than one for a word.
    for pattern in _DOMAINS:
        for domain in pattern.finditer(text):
            at = domain.start()
            before = _REVERSED_MAILBOX.match(text[max(at - 128, 0) : at][::-1])
            mailbox = before[0][::-1].lstrip(".+-") if before else ""
            if mailbox and mailbox != "git" and not _VERSION_OR_IMAGE.match(domain[1]):
                address = f"{mailbox}@{domain[1]}".lower().replace("%2b", "+")
                yield at - len(mailbox), domain.end(), "email", address


_GAP = f"[{_SPACE}.-]"
_PHONE_GAP = rf"(?:{_GAP}|[{_SPACE}-]?\(|\){_GAP}?)?"
_INTERNATIONAL = rf"\+(?:1(?:{_PHONE_GAP}\d){{10}}|[2-9](?:{_PHONE_GAP}\d){{9,14}})"
_NATIONAL = (
    rf"(?:1{_GAP}?)?\(\d{{3}}\){_GAP}?\d{{3}}{_GAP}?\d{{4}}"
    rf"|(?:1{_GAP})?[2-9]\d\d(?:-\d{{3}}-|\.\d{{3}}\.|[{_SPACE}]\d{{3}}[{_SPACE}-])\d{{4}}"
    rf"|0[1-9]\d{{1,3}}[{_SPACE}]\d{{3,4}}[{_SPACE}]?\d{{3,4}}"
    rf"|0[1-9](?:[{_SPACE}]\d\d){{4}}"
)
_PHONE = re.compile(
    rf"(?=[\d+(]){START}(?:{_INTERNATIONAL}|(?<!\d{_GAP})(?:{_NATIONAL})(?![.-]\d)){END}", re.ASCII
)
_DIALLED = rf"(?:\+[1-9]|00[1-9]\d?\d?[{_SPACE}])(?:[{_SPACE}()./-]{{0,3}}\d)"
_WITH_COUNTRY_CODE = re.compile(rf"(?=[+0]){START}(?<!\d ){_DIALLED}{{8,16}}{END}", re.ASCII)
_SIGNED_AMOUNT = re.compile(r"\+\d{4,15}\.\d")


def phone(start: int, number: str) -> Finding:
    digits = _NOT_DIGITS.sub("", number.replace("(0)", ""))
    is_north_american = len(digits) == 10 and not number.startswith(("+", "0"))
    return start, start + len(number), "phone", f"1{digits}" if is_north_american else digits


@lru_cache(maxsize=4096)
def _dialled(candidate: str) -> tuple[int, str] | None:
    """The length and the digits of the longest valid number with which the candidate starts."""
    import phonenumbers  # slow, and most text needs none

    for group in reversed(list(re.finditer(r"\d+", candidate))):
        try:
            number = phonenumbers.parse(re.sub("^00", "+", candidate[: group.end()]))
        except phonenumbers.NumberParseException:
            continue
        if phonenumbers.is_valid_number(number):
            return group.end(), phonenumbers.format_number(
                number, phonenumbers.PhoneNumberFormat.E164
            ).removeprefix("+")
    return None


def _find_phones(text: str) -> Iterator[Finding]:
    """Numbers that are valid in the country of their code, and then what only looks like one."""
    for found in _WITH_COUNTRY_CODE.finditer(text):
        if not _SIGNED_AMOUNT.match(text, found.start()) and (valid := _dialled(found[0])):
            yield found.start(), found.start() + valid[0], "phone", valid[1]
    for found in _PHONE.finditer(text):
        is_unmistakable = found[0].startswith(("+", "("))
        is_amount = _SIGNED_AMOUNT.match(text, found.start())
        if not is_amount and (
            is_unmistakable or not _follows_reference_label(found, found[0][:12])
        ):
            yield phone(found.start(), found[0])


# One number in ten passes Luhn's check, so it must also have an issuer's prefix and length.
# No epoch time before 2039 has those, in any unit.
_ISSUED = re.compile(
    r"(?:[456]\d|35|2[2-7])\d{14}|3[47]\d{13}|3[0689]\d{12}|(?:4\d|62)\d{17}", re.ASCII
)
_GAPS = f"{_GAP}{{1,3}}"
_CARD_SHAPE = rf"[2-6]\d{{3}}(?:\d{{10,12}}|(?:{_GAPS}\d{{4}}){{3}}|{_GAPS}\d{{6}}{_GAPS}\d{{4,5}})"
# A lookahead, since a year before a card must not swallow the card's first groups.
_CARD = re.compile(
    rf"(?=[2-6]){START}(?<!\d\.)(?=({_CARD_SHAPE}|62\d{{17}}){END}(?!\.\d)({_GAP}\d{{3}}{END})?)",
    re.ASCII,
)
_DOUBLED = str.maketrans("0123456789", "0246813579")


def _passes_luhn(digits: str) -> bool:
    return sum(map(int, digits[::-2] + digits[-2::-2].translate(_DOUBLED))) % 10 == 0


def card(start: int, number: str) -> Finding:
    return start, start + len(number), "card", _NOT_DIGITS.sub("", number)


def _find_cards(text: str) -> Iterator[Finding]:
    for found in _CARD.finditer(text):
        if found[1].isdigit() and _follows_reference_label(found, found[1]):
            continue
        for number in (found[1], found[1] + (found[2] or "")):
            digits = _NOT_DIGITS.sub("", number)
            if _ISSUED.fullmatch(digits) and _passes_luhn(digits):
                yield card(found.start(), number)
                break


_COUNTRIES_BY_IBAN_LENGTH = {
    15: "NO",
    16: "BE",
    18: "DK FI FK FO GL NL SD",
    19: "MK SI",
    20: "AT BA EE KZ LT LU MN XK",
    21: "CH HR LI LV",
    22: "BG BH CR DE GB GE IE ME RS VA",
    23: "AE GI IL IQ OM SO TL",
    24: "AD CZ ES MD PK RO SA SE SK TN VG",
    25: "LY PT ST",
    26: "IS TR",
    27: "BI DJ FR GR IT MC MR SM",
    28: "AL AZ BY CY DO GT HN HU LB NI PL SV",
    29: "BR EG PS QA UA",
    30: "JO KW MU YE",
    31: "MT SC",
    32: "LC",
    33: "RU",
}
_IBAN_BY_COUNTRY = {
    country: re.compile(rf"(?:[{_SPACE}-]?[0-9A-Za-z]){{{length}}}{END}")
    for length, countries in _COUNTRIES_BY_IBAN_LENGTH.items()
    for country in countries.split()
}
_COUNTRY = "|".join(_IBAN_BY_COUNTRY)
_IBAN_GAP = f"[{_SPACE}-]?"
# In lower case it takes more digits, or one hex id in a hundred would look like a start.
_IBAN_OPENING = (
    rf"(?:{_COUNTRY})\d\d{_IBAN_GAP}[0-9A-Z]{{4}}"
    rf"|(?:{_COUNTRY.lower()})\d\d{_IBAN_GAP}[0-9a-z]{{4}}{_IBAN_GAP}\d{{4}}{_IBAN_GAP}\d\d"
)
_IBAN_START = re.compile(rf"{START}(?=[A-Za-z]{{2}}\d\d)(?:{_IBAN_OPENING})", re.ASCII)
_SPAN_ID = re.compile(r"[0-9a-f]{16}")


def _find_ibans(text: str) -> Iterator[Finding]:
    for opening in _IBAN_START.finditer(text):
        found = _IBAN_BY_COUNTRY[opening[0][:2].upper()].match(text, opening.start())
        if found and not _SPAN_ID.fullmatch(found[0]):
            iban = "".join(filter(str.isalnum, found[0])).upper()
            if int("".join(str(int(sign, 36)) for sign in iban[4:] + iban[:4])) % 97 == 1:
                yield *found.span(), "iban", iban


def iban_or_card(text: str, start: int) -> Finding | None:
    """The valid IBAN or card number that starts at this place, if one does."""
    part = text[start : start + 48]
    for first, last, kind, plain in chain(_find_ibans(part), _find_cards(part)):
        if first == 0:
            return start, start + last, kind, plain
    return None


EMAILS = Rule(r"""(?:@|%40)[^\s@"]*\.[^\s"\d]""", _find_emails)
PHONES = Rule(
    rf"{_DIALLED}{{8}}|\+[1-9](?:{_PHONE_GAP}\d){{9}}|{TRIGGER_START}(?:{_NATIONAL})", _find_phones
)
CARDS = Rule(
    rf"(?:(?:^|\D)\.|^|[^0-9A-Za-z.]|\\[nrtbf]|\\u[0-9A-Fa-f]{{4}}\.?)"  # Not a fraction's digits.
    rf"(?:{_CARD_SHAPE}|62\d{{17}}){TRIGGER_END}",
    _find_cards,
)
IBANS = Rule(rf"{TRIGGER_START}(?:{_IBAN_OPENING})", _find_ibans)
