import json
from base64 import urlsafe_b64encode

import pyarrow as pa
import pytest

from evalhouse.core.config.privacy import KINDS, Privacy
from evalhouse.ingest.redaction.redactor import PSEUDONYM, Redactor

redactor = Redactor(b"key")
BODY = "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"

# The private value stands between « and ».
NAMED = {
    "secret": [
        '{"api_keys": ["«sunshine»"], "cookies": {"sid": "«abc»"}, "SecretString": "«x y»"}',
        "{'passwords': ['«one»', '«two»'], 'user': 'ann'}",
        '{"cmd": ["psql", "--password", "«sunshine»", "shop"]}',
        '[["x-api-key", "«sunshine»"], ["accept", "json"]]',
        '{"columns": ["id", "ok", "password"], "rows": [[1, true, "«sunshine»"]]}',
        "DB_PASS=«sunshine» AZURE_OPENAI_KEY=«moon» SECRET_KEY_BASE=«star» API_KEY_MAPS=«sky» run",
        "run --password «sunshine» --api-key=«moon» --fast",
        "curl -s -u ann:«sunshine» https://example.com",
        "<user><password>«sunshine»</password><role>admin</role></user>",
        "| user | password |\n|---|---|\n| ann | «sunshine» |\n| bo | «moon» |\n\nDone | now",
        "| Field | Value |\n|---|---|\n| Password | «sunshine» |\n| Role | admin |",
        "<table><tr><th>User</th><th>Password</th></tr><tr><td>ann</td><td>«moon»</td></tr></table>",
        "user,password,role\nann,«sunshine»,admin",
        "https://example.com/f?sv=2024&sig=«Zk3Jq8Lw0P%2Bv7»&se=2027",
        "my password is «sunshine», can you log in?",
        "Password: «sunshine» and then press enter",
        "«sunshine» is my password, and my pw is «moon»",
        "get(url, auth=('ann', '«sunshine»'))",
        "My passphrase is «purple monkey dishwasher».",
        'curl --user "ann:«two words»" -b "«sid=abc»" -b jar.txt https://example.com',
        "INSERT INTO t (at, password) VALUES (now(), '«a,b»'), (NULL, '«moon»'), (1, $2);",
        "<name>db.password</name><value>«sunshine»</value><key>Password</key><string>«moon»</string>",
        '{"selector": "#password", "text": "«sunshine»"}',
        'page.fill("#password", "«sunshine»")',
        'assert password == "«sunshine»"',
        "USER: ann PASS: «sunshine»",
        "password=«Pass(word)1»",
    ],
    "phone": [
        "call me on «4155550132» after six",
        "my mobile is «07700900123». Tel. «0612345678»",
        '{"tel": "«4155550132»", "home_tel": "«4155550133»", "workTel": "«4155550134»"}',
        "https://example.com/?phone=%2B«14155550132»&x=1",
        "we are on «+44 20/7946 0958» 24 hours a day",
    ],
    "card": [
        "invoice «4111111111111111»",
        "«4242  4242  4242  4242»",
        "card no. «4111111111111112»",
    ],
    "account": [
        '{"account_number": "«12345678»"}',
        "my account number is «4402-118-93321».",
        "Account #«12345678»",
    ],
    "iban": ['{"account_number": "«DE89 3704 0044 0532 0130 00»"}'],
    "national_id": ["SSN «078-05-1120»", '{"passportNo": "«X1234567»"}'],
    "cvv": ["the CVV is «737»", "the three digits on the back are «482»"],
    "pin": ["The PIN for the card is «4821»."],
    "name": ['{"customer": {"name": "«Ann Lee»"}, "name": "lookup"}', "Last name: «Lee», age: 4"],
    "address": ['{"address": {"line1": "«1 Main St»", "country": "US"}}'],
    "birth_date": ["Ann (DOB: «April 12, 2001»)", "User(dob=datetime.date(«1984, 3, 9»))"],
}
CASES = [(kind, marked) for kind, texts in NAMED.items() for marked in texts]


def stored(text, using=redactor):
    return using.column(pa.array([text]))[0].as_py()


def unmarked(marked):
    return marked.replace("«", "").replace("»", "")


@pytest.mark.parametrize(("kind", "marked"), CASES)
def test_a_named_value_is_replaced_and_nothing_around_it(kind, marked):
    redacted = stored(unmarked(marked))
    first, *others = marked.split("«")
    assert PSEUDONYM.sub(r"<\1>", redacted) == first + "".join(
        f"<{kind}>{each.partition('»')[2]}" for each in others
    )
    assert stored(redacted) == redacted
    assert json.loads(stored(json.dumps({"text": unmarked(marked)}))) == {"text": redacted}


@pytest.mark.parametrize(
    "text",
    [
        "To reset your password: open Settings and click Security.",
        "Forgot your password: consult the help desk.",
        "Card authorization: declined by the issuer",
        "password: must be at least 8 characters",
        "Your password has been updated to ensure safety. Change your password as well.",
        "Reset your password: [Reset it](https://example.com)",
        "The account balance is 12345678, and the hotel costs 1299000.",
        '{"name": "search", "user_name": "ann", "server.address": "db 1", "account_id": "123456"}',
        '{"pass": "yes", "cache_key": "9f8e7d6c5b4a3928", "required": ["password", "email"]}',
        '{"api_keys": {"type": "array", "description": "Yours"}, "pin": "top"}',
        "PWD=/home/ann MAX_TOKENS=4096 API_KEY_FILE=key.txt",
        "--- PASS: TestLogin (0.00s)",
        "DB_PASS=${DB_PASS} API_TOKEN=$(cat token.txt) password: ${{ secrets.DB }}",
        'api_key = os.environ["KEY"]\npassword = getpass.getpass()\napiKey = process.env.KEY',
        'password = input("Password: ")',
        "docker login --password-stdin registry.example.com",
        "Recipe for cookies: mix flour and butter.",
        '{"mcp.client.name": "Desktop", "selector": "#search", "text": "lamps"}',
        '{"arguments": {"create_api_keys": {"team": {"equals": "red"}}}}',
        "| test | pass |\n|---|---|\n| login | yes |",
    ],
)
def test_what_only_stands_near_a_name_stays(text):
    assert redactor.text(text) == text


@pytest.mark.parametrize(
    "template",
    ["| email | password |\n|--|--|\n| {} | sunshine |", "the password for {} is sunshine"],
)
def test_text_that_older_rules_redacted_gets_what_fresh_text_gets(template):
    older = template.format(redactor.text("ann@example.com"))
    assert stored(older) == stored(template.format("ann@example.com"))
    assert "sunshine" not in stored(older)


def signed(*parts):
    encoded = (urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") for part in parts)
    return ".".join([*encoded, BODY])


def pem(body):
    return f"-----BEGIN PRIVATE{' '}KEY-----\n{body}\n-----END PRIVATE KEY-----"


@pytest.mark.parametrize(
    ("text", "is_credible"),
    [
        (f"sk-proj-{BODY}", True),
        ("sk-lf-" + "1b2c3d4e-5f60-4a7b-8c9d-0e1f2a3b4c5d", True),
        (f"Authorization: Bearer {BODY[:16]}", True),
        (signed({"alg": "HS256"}, {"sub": "ann"}), True),
        (pem(BODY), True),
        (json.dumps({"SecretString": json.dumps({"a": f"sk-{BODY}"})}), True),
        ('curl -H "Authorization: Bearer YOUR_API_KEY"', False),
        ("Authorization: Bearer my_token_123", False),
        ("sk-" + "x" * 48, False),
        ("ghp_" + "X" * 36, False),
        ("sk-proj-your-api-key-goes-here-123", False),
        ("AKIA" + "IOSFODNN7EXAMPLE", False),
        ("sk-2024-blue-XL-000417", False),
        ("sk-WIDGET2000PRO4K-BLK", False),
        (signed({"id": 7}), False),
        (signed({"alg": "HS256"}, {"offset": 20}), False),
        (json.dumps({"next_cursor": signed({"alg": "HS256"}, {"v": 1})}), False),
        ("the ring bearer McAllister, and the ring bearer Frodo_Baggins2", False),
        (pem("..."), False),
    ],
)
def test_only_a_credible_secret_gets_a_kind_that_fails_the_secrets_grader(text, is_credible):
    assert bool({"api_key", "private_key"} & set(PSEUDONYM.findall(stored(text)))) == is_credible


ONE_OF_EACH = {kind: unmarked(texts[0]) for kind, texts in NAMED.items()} | {
    "email": "ann@example.com",
}


@pytest.mark.parametrize("kind", KINDS)
def test_a_kept_kind_stays_and_the_others_go(kind):
    keeping = Redactor(b"key", keep=[kind])
    assert [each for each, text in ONE_OF_EACH.items() if keeping.text(text) == text] == [kind]


@pytest.mark.parametrize("kind", ["names", "api_key"])
def test_keeping_an_unknown_kind_or_one_that_the_secrets_grader_needs_is_refused(kind):
    with pytest.raises(ValueError, match=f"'{kind}'.*birth_date"):
        Privacy(keep=(kind,))
