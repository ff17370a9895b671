"""Synthetic private values, each in a form that names it, and look-alikes that hold none.

A form is a text with `§` where the value stands. Forms fall into two halves by a hash of their
text, so that a form which rules were tuned on never counts in the half that is held out.
"""

# ruff: noqa: E501

import random
import zlib
from collections.abc import Iterator
from typing import NamedTuple

_VALUES = {
    "password": ("sunshine", "Tr0ub4dor&3", "hunter2", "Marigold", "p@ssW0rd!x", "90210731"),
    "key": ("9f8e7d6c5b4a39281706f5e4d3c2b1a0", "Zk3Jq8Lw0Pv7Rt2Yx5Nb", "q7Hn-2LxP_09sTbVe4Ku1mWc"),
    "phone": ("4155550132", "07700900123", "+4915123456789", "415 555 0187", "0612345678"),
    "card": ("4111111111111111", "5555 5555 5555 4444", "4242  4242  4242  4242", "378282246310005"),
    "account": ("12345678", "000123456789", "4402-118-93321", "98765432101"),
    "national_id": ("078-05-1120", "219099999", "457 55 5462"),
    "document": ("X1234567", "533380006", "AB123456C"),
    "cvv": ("737", "8264", "019"),
    "pin": ("4821", "0937", "662190"),
    "name": ("Marisol Quenneville", "Okonkwo", "Jean-Luc Þórsson"),
    "address": ("742 Evergreen Terrace", "Lindenstraße 14", "12 Rue Voltaire Apt 3"),
    "birth_date": ("1987-03-14", "14/03/1987", "March 14 1987"),
}  # fmt: skip

_FORMS = {
    "password": (
        '{"passwords": ["§"]}', '{"db_pass": "§"}', '{"userPwd": "§"}', '{"SecretString": "§"}',
        '{"new_password_1": "§"}', '{"credentials": {"user": "ann", "pass": "§"}}',
        '{"passwords": {"admin": "§"}}', '{"login": {"passphrase": "§"}}', '{"pw": "§"}',
        '{"password_value": "§"}', '{"security_answer": "§"}', '{"smtpPasswd": "§"}',
        '{"cmd": ["mysql", "--password", "§"]}', '{"field": "password", "value": "§"}',
        "{'passwords': ['first-one', '§']}", "DB_PASS=§", "export PGPASSWORD='§'",
        "MYSQL_PWD=§ mysql -h db", "docker run -e REDIS_PASS=§ redis", "set ADMIN_PW=§",
        '$env:SMTP_PASS = "§"', "ENV ROOT_PASSWORD §", 'os.environ["DB_PASS"] = "§"',
        "psql --password § --host db", "deploy --password=§ --force", "tool --db-pass '§'",
        "curl -u ann:§ https://example.com", "curl --user 'ann:§' -X GET https://example.com",
        "mysql -u root -p§ shop", "sshpass -p § ssh ann@host", "docker login -u ann -p §",
        "keytool -storepass § -list", "Connect-Db -Password § -Server db",
        "<password>§</password>", "<cfg:Password type='text'>§</cfg:Password>",
        "<db>\n  <passwd>\n    §\n  </passwd>\n</db>", '<user name="ann" password="§"/>',
        '<add key="DbPassword" value="§"/>', "<password><![CDATA[§]]></password>",
        '<input type="password" name="pw" value="§">', '<property name="password">§</property>',
        "| user | password |\n|---|---|\n| ann | § |", "| Field | Value |\n|--|--|\n| Password | § |",
        "user | password | role\n--- | --- | ---\nann | x1 | dev\nbo | § | ops",
        "user,password,role\nann,§,admin", "user\tpassword\nann\t§", "id;pwd\n7;§",
        "+----+----------+\n| id | password |\n+----+----------+\n| 1  | § |\n+----+----------+",
        "my password is §", "My password is §, can you log in?", "the password for the wifi is §.",
        "I changed my password to § yesterday", "Your temporary password is: §",
        'use the password "§" to sign in', "Password: §", "Username: ann, Password: §",
        "password - §", "log in with username ann and password §", "pw: §", "My passcode's §",
        "passwords:\n  - §\n  - other", "[db]\npass = §\nport = 5432",
        "Server=db;Uid=app;Pwd=§;Encrypt=yes", "CREATE USER ann WITH PASSWORD '§';",
        "ALTER USER ann IDENTIFIED BY '§';", "machine example.com login ann password §",
        'conn.setPassword("§")', 'password := "§"', "redis://:§@cache:6379/0",
        "- **Password**: `§`", "user=ann&pass=§&next=home", "The new password will be §.",
    ),
    "key": (
        '{"api_keys": ["§"]}', '{"cookies": {"sid": "§"}}', '{"apiKeys": {"openai": "§"}}',
        '{"cookies": [{"name": "sid", "value": "§"}]}', '{"client_secrets": ["§"]}',
        '{"access_tokens": ["§"]}', '{"auth": "§"}', '{"license_key": "§"}', '{"creds": "§"}',
        '{"Ocp-Apim-Subscription-Key": "§"}', '{"webhook_secret_v2": "§"}', '{"masterKey": "§"}',
        '{"headers": [["x-api-key", "§"]]}', "AZURE_OPENAI_KEY=§", "SECRET_KEY_BASE=§",
        "export STRIPE_KEY=§", "GITHUB_PAT=§", "DD_APP_KEY: §", "API_KEY_PROD=§", "SLACK_BOT_TOKEN=§",
        "run --api-key § --verbose", "cli --token=§", "vault login --client-secret §",
        "https://acct.blob.example.net/c/f?sv=2024&sig=§&se=2027", "https://maps.example.com/api?key=§",
        "https://b.example.com/o?X-Amz-Signature=§&X-Amz-Expires=60", "<ApiKey>§</ApiKey>",
        "<auth_token>§</auth_token>", "| service | api key |\n|---|---|\n| maps | § |",
        "my API key is §", "Here is the access token: §", "use API key § for the sandbox",
        "The secret is §.", "-H 'X-Auth-Token: §'", "Set-Cookie: sid=§; HttpOnly",
        "aws configure set aws_secret_access_key §", "//registry.example.com/:_authToken=§",
        "AccountName=a;AccountKey=§;EndpointSuffix=x", "Client(api_key=SecretStr('§'))",
    ),
    "phone": (
        "call me on §", "my mobile is §", "Tel. §", '{"tel": "§"}', '{"phone_numbers": ["§"]}',
        '{"contact_number": "§"}', '{"cell": "§"}', '{"msisdn": "§"}', '{"phones": {"home": "§"}}',
        "You can reach me at § after six", "Text me at §", "my number is §", "WhatsApp: §",
        "Her phone number is §.", "<phone>§</phone>", "name,phone\nAnn,§", "notify --phone §",
        "| Name | Mobile |\n|---|---|\n| Ann | § |", "Ph: §", "please ring § tomorrow",
        '<a href="tel:§">call</a>', "SUPPORT_PHONE=§", "Phone (home): §", "give me a call back on §",
    ),
    "card": (
        "Pay the invoice § with this card", "for my order, card §", '{"card_number": "§"}',
        '{"cc_num": "§"}', '{"pan": "§"}', "my credit card number is §", "<CardNo>§</CardNo>",
        "charge the order to §", "holder,card\nAnn,§", "Visa § exp 04/29", "pay --card §",
        "card for the invoice: §",
    ),
    "account": (
        '{"account_number": "§"}', "my account number is §", '{"acct_no": "§"}', "A/C No. §",
        '{"bankAccount": "§"}', '{"accountNumbers": ["§"]}', "Account #§ was debited",
        "<AccountNumber>§</AccountNumber>", "| Payee | Account No |\n|---|---|\n| Ann | § |",
        "transfer it to account §", "routing number: §", "BANK_ACCT=§", "acct: §",
        "The account number for my savings is §.", "wire --account-number §",
        '{"beneficiary_account_num": "§"}',
    ),
    "national_id": (
        '{"ssn": "§"}', "my SSN is §", "Social Security Number: §", '{"tax_id": "§"}', "SSN §",
        "<ssn>§</ssn>", "name,ssn\nAnn,§", '{"nationalId": "§"}', "my social is §", "TIN: §",
        '{"social_security_no": "§"}', "verify --ssn=§",
    ),
    "document": (
        '{"passport_number": "§"}', "my passport number is §", "Driver's license: §",
        "National Insurance number §", '{"drivers_licence_no": "§"}', "Passport No. §",
    ),
    "cvv": (
        '{"cvv": "§"}', "CVV §", "the CVC is §", "security code: §", '{"cvv2": "§"}', "<cvc>§</cvc>",
        "| exp | cvv |\n|---|---|\n| 04/29 | § |", "the security code on the back is §",
    ),
    "pin": (
        '{"pin": "§"}', "my PIN is §", "PIN: §", '{"card_pin": "§"}', "ATM_PIN=§", "unlock --pin §",
        "The PIN code for the card is §.", "<Pin>§</Pin>", "enter PIN § at the door",
    ),
    "name": (
        '{"first_name": "§"}', '{"lastName": "§"}', '{"full_name": "§"}', '{"surname": "§"}',
        '{"customer_name": "§"}', '{"cardholder": "§"}', '{"customer": {"name": "§"}}',
        "{'given_name': '§'}", "<LastName>§</LastName>", "id,first_name\n1,§", "Full name: §",
        "| Patient name | Ward |\n|---|---|\n| § | 3 |", '{"fname": "§"}', "last_name: §\nage: 40",
    ),
    "address": (
        '{"street_address": "§"}', '{"address1": "§"}', '{"shipping_address": "§"}',
        '{"address": {"street": "§", "country": "US"}}', '{"addr": "§"}', '{"address": "§"}',
        "<StreetAddress>§</StreetAddress>", "Billing address: §", "id,home_address\n1,§",
        '{"address": {"line1": "§"}}', "{'addressLine2': '§'}",
    ),
    "birth_date": (
        '{"dob": "§"}', '{"date_of_birth": "§"}', '{"birthDate": "§"}', "DOB: §", "<dob>§</dob>",
        "my date of birth is §", "| Id | Date of birth |\n|---|---|\n| 1 | § |", '{"birthday": "§"}',
        "D.O.B. §", "id,birth_date\n1,§",
    ),
}  # fmt: skip

LOOK_ALIKES = (
    "To reset your password: open Settings and click Security.",
    "Card authorization: declined by the issuer",
    "The password is wrong, and my PIN is not working.",
    "Forgot your password: we can send you a link.",
    "Your password is too short. The password was changed yesterday.",
    "The password is case-sensitive and the API key is invalid.",
    "Use --password to set it, or --api-key followed by your key.",
    "password: must be at least 8 characters",
    "The secret is to add butter.",
    "Call me at 5 or on 2027-01-04.",
    "The account has 12345678 points, and the phone costs 1299.00.",
    "order number 4111111111111111 shipped",
    '{"name": "get_weather", "tool_name": "search", "file_name": "a.txt", "model_name": "m"}',
    '{"ip_address": "10.0.0.1", "server.address": "api.example.com", "address": "0x7ffe12"}',
    '{"max_tokens": 4096, "input_tokens": 1234567, "tokens": ["Hello", "world"]}',
    '{"pass": true, "pass_rate": "0.93", "result": "pass", "bypass": "cache", "compass": "north"}',
    '{"sort_key": "created_at", "primary_key": "id", "cache_key": "9f8e7d6c5b4a39281706f5e4"}',
    '{"password_policy": "strict", "secret_name": "db", "api_key_env": "OPENAI_API_KEY"}',
    '{"account_id": "12345678", "card_type": "visa", "pin": "top", "cell": "B12", "pan": "left"}',
    "| test | pass |\n|---|---|\n| login | yes |",
    "PWD=/home/ann/project",
    "mkdir -p build && docker run -u 1000:1000 -p 8080:80 app",
    "def login(user: str, password: str) -> None:",
    "First pass: 12 files. Boarding pass: ready.",
)
"""Texts with nothing private in them."""


class Sample(NamedTuple):
    sort: str
    form: str
    value: str
    is_held_out: bool

    @property
    def text(self) -> str:
        return self.form.replace("§", self.value)


def samples() -> Iterator[Sample]:
    """Each form with three values."""
    for sort, forms in _FORMS.items():
        for form in forms:
            digest = zlib.crc32(form.encode())
            for value in random.Random(digest).sample(_VALUES[sort], 3):
                yield Sample(sort, form, value, is_held_out=digest % 2 == 1)
