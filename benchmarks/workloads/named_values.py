"""Synthetic private values, each in a form that names it, and look-alikes that hold none.

A form is a text with `§` where the value stands. Whole forms are held out, and no rule is written
for one of them. To tune on them, move them to `_TUNING` and write new ones.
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

_TUNING = {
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
        '{"adminPassword2": "§"}', '{"ldap_bind_pw": "§"}', '{"secrets": {"prod": {"db": "§"}}}',
        '{"auth": ["ann", "§"]}', '{"wifi_psk": "§"}', '{"Password (temporary)": "§"}',
        "requests.get(url, auth=('ann', '§'))", "POSTGRES_PASSWORD: §", "spring.datasource.password=§",
        "export MONGO_PASSWD=§", "wget --http-password=§ https://example.com", "app /password:§",
        "openssl enc -passin pass:§", "<ns1:userPassword>§</ns1:userPassword>", "PASSWORD IS §",
        "Sure, the password's §", "the new password should be §", "Here's my pwd: §",
        "my pw is §", "I use § as my password", "§ is my password", "Password:\n§",
        "The admin password on staging is currently §.", "Login: ann / Pass: §",
        "| Host | Login | Pwd |\n|:-|:-|:-|\n| a | b | `§` |", '"user","password"\n"ann","§"',
        "USER   PASSWORD\nann    §", "define('DB_PASSWORD', '§');", ":password => '§'",
        "Set the password to '§'.", "password is now §",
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
        '{"x-goog-api-key": "§"}', '{"tokens": {"github": "§"}}', '{"hmac_key": "§"}',
        '{"id_token": "§"}', '{"sessionid": "§"}', '{"SecretBinary": "§"}', '{"apikeys": "§"}',
        "MAILGUN_KEY=§", "NPM_AUTH=§", "HF_TOKEN §", "gh auth login --with-token §", "deploy --key §",
        "https://example.com/hook?signature=§&t=1", "https://example.com/cb?access_token=§#x",
        "<SecretAccessKey>§</SecretAccessKey>", "my token is §", "Your key is §", "API key - §",
        "The client secret for the app is §", "PRIVATE-TOKEN: §", "name,token\nci,§",
    ),
    "phone": (
        "call me on §", "my mobile is §", "Tel. §", '{"tel": "§"}', '{"phone_numbers": ["§"]}',
        '{"contact_number": "§"}', '{"cell": "§"}', '{"msisdn": "§"}', '{"phones": {"home": "§"}}',
        "You can reach me at § after six", "Text me at §", "my number is §", "WhatsApp: §",
        "Her phone number is §.", "<phone>§</phone>", "name,phone\nAnn,§", "notify --phone §",
        "| Name | Mobile |\n|---|---|\n| Ann | § |", "Ph: §", "please ring § tomorrow",
        '<a href="tel:§">call</a>', "SUPPORT_PHONE=§", "Phone (home): §", "give me a call back on §",
        '{"mobileNo": "§"}', '{"phone_e164": "§"}', '{"telefon": "§"}', '{"caller_number": "§"}',
        "my cell is §", "Cell #: §", "Mob. §", "you can call my office on §", "Phone no.: §",
        "T: +44 20 7946 0958 M: §", "I'm reachable on §", "<MobileNumber>§</MobileNumber>",
        "the best number to reach me is §",
    ),
    "card": (
        "Pay the invoice § with this card", "for my order, card §", '{"card_number": "§"}',
        '{"cc_num": "§"}', '{"pan": "§"}', "my credit card number is §", "<CardNo>§</CardNo>",
        "charge the order to §", "holder,card\nAnn,§", "Visa § exp 04/29", "pay --card §",
        "card for the invoice: §",
        '{"creditCard": "§"}', "CC#: §", "order paid with §", "debit card no §", "invoice #12, §",
    ),
    "account": (
        '{"account_number": "§"}', "my account number is §", '{"acct_no": "§"}', "A/C No. §",
        '{"bankAccount": "§"}', '{"accountNumbers": ["§"]}', "Account #§ was debited",
        "<AccountNumber>§</AccountNumber>", "| Payee | Account No |\n|---|---|\n| Ann | § |",
        "transfer it to account §", "routing number: §", "BANK_ACCT=§", "acct: §",
        "The account number for my savings is §.", "wire --account-number §",
        '{"beneficiary_account_num": "§"}',
        '{"acctNum": "§"}', '{"to_account": "§"}', "Acc. no: §", "checking account §",
        "My bank account no. is §", "Account Number - §", "--acct §", "payee;account\nAnn;§",
    ),
    "national_id": (
        '{"ssn": "§"}', "my SSN is §", "Social Security Number: §", '{"tax_id": "§"}', "SSN §",
        "<ssn>§</ssn>", "name,ssn\nAnn,§", '{"nationalId": "§"}', "my social is §", "TIN: §",
        '{"social_security_no": "§"}', "verify --ssn=§",
        '{"ssn_number": "§"}', "SS#: §", "my social security # is §", "Tax ID §", "EMPLOYEE_SSN=§",
        "ID number: §",
    ),
    "document": (
        '{"passport_number": "§"}', "my passport number is §", "Driver's license: §",
        "National Insurance number §", '{"drivers_licence_no": "§"}', "Passport No. §",
        '{"passport": {"number": "§"}}', "passport §", "<NationalID>§</NationalID>",
    ),
    "cvv": (
        '{"cvv": "§"}', "CVV §", "the CVC is §", "security code: §", '{"cvv2": "§"}', "<cvc>§</cvc>",
        "| exp | cvv |\n|---|---|\n| 04/29 | § |", "the security code on the back is §",
        '{"cardCvc": "§"}', "CVV2: §", "cvv code §", "the 3 digits on the back are §", "CID: §",
    ),
    "pin": (
        '{"pin": "§"}', "my PIN is §", "PIN: §", '{"card_pin": "§"}', "ATM_PIN=§", "unlock --pin §",
        "The PIN code for the card is §.", "<Pin>§</Pin>", "enter PIN § at the door",
        '{"pinCode": "§"}', "pin number is §", "PIN#§", "change my PIN to §", "new PIN = §",
    ),
    "name": (
        '{"first_name": "§"}', '{"lastName": "§"}', '{"full_name": "§"}', '{"surname": "§"}',
        '{"customer_name": "§"}', '{"cardholder": "§"}', '{"customer": {"name": "§"}}',
        "{'given_name': '§'}", "<LastName>§</LastName>", "id,first_name\n1,§", "Full name: §",
        "| Patient name | Ward |\n|---|---|\n| § | 3 |", '{"fname": "§"}', "last_name: §\nage: 40",
        '{"givenName": "§"}', '{"account_holder_name": "§"}', '{"passengers": [{"name": "§"}]}',
        "FIRST_NAME=§", "Surname: §", '{"employeeName": "§"}', '{"user": {"display_name": "§"}}',
    ),
    "address": (
        '{"street_address": "§"}', '{"address1": "§"}', '{"shipping_address": "§"}',
        '{"address": {"street": "§", "country": "US"}}', '{"addr": "§"}', '{"address": "§"}',
        "<StreetAddress>§</StreetAddress>", "Billing address: §", "id,home_address\n1,§",
        '{"address": {"line1": "§"}}', "{'addressLine2': '§'}",
        '{"street1": "§"}', '{"mailingAddress": {"line_1": "§"}}', "Ship-to address: §",
        "<Address>§</Address>", '{"residence": "§"}',
    ),
    "birth_date": (
        '{"dob": "§"}', '{"date_of_birth": "§"}', '{"birthDate": "§"}', "DOB: §", "<dob>§</dob>",
        "my date of birth is §", "| Id | Date of birth |\n|---|---|\n| 1 | § |", '{"birthday": "§"}',
        "D.O.B. §", "id,birth_date\n1,§",
        '{"birthdate": "§"}', "I was born on §", "Birth date: §", '{"patient_dob": "§"}',
    ),
}  # fmt: skip

_HELD_OUT = {
    "password": (
        '{"oldPassword": "§"}', '{"db": {"pwd": "§"}}', '{"keystore_passphrase": "§"}',
        '{"user_passwords": {"ann": "§"}}', '{"mail.smtp.pass": "§"}', '{"pass_word": "§"}',
        '{"env": ["DB_PASS=§"]}', "RABBITMQ_DEFAULT_PASS: §", "LDAP_BINDPW=§", "export FTP_PASS='§'",
        "influx -password §", "restic --new-password §", "java -Ddb.password=§ -jar app.jar",
        "curl -X POST -u admin:§ https://example.com", "smbclient -U ann%§ //host/share",
        "<Credentials><Pass>§</Pass></Credentials>", '<entry key="db.password">§</entry>',
        "| Account | Passcode |\n|---|---|\n| ann | § |", "login,passwd\nann,§\nbo,other1",
        "ok so my password is § thanks", "The password I use is §.", "the Wi-Fi password: §",
        "Your password has been reset to §.", "Try the password § instead.", "temp password = §",
        "password -> §", "I think the password was §?", "Passwort: §", "her password is '§'",
        "login(user='ann', passwd='§')", 'const dbPassword = "§";', "secret: §\nreplicas: 2",
    ),
    "key": (
        '{"secretKeys": ["§"]}', '{"oauth_token_secret": "§"}', '{"apiToken": "§"}',
        '{"service_role_key": "§"}', '{"Cookies": "sid=§"}', '{"credentials": ["§"]}',
        "COHERE_KEY=§", "TWILIO_AUTH=§", "JWT_SECRET_KEY: §", "ENCRYPTION_SALT=§", "sync --access-key §",
        "tool --auth-token '§'", "https://example.com/a?apikey=§", "https://example.com/a?Expires=1&Signature=§",
        "<clientSecret>§</clientSecret>", "| env | secret |\n|---|---|\n| prod | § |",
        "our API token is §", "I pasted the key: §", "Refresh token: §", "api-key: §",
    ),
    "phone": (
        '{"homePhone": "§"}', '{"mobile_numbers": ["§"]}', '{"contact": {"tel": "§"}}',
        '{"phoneNo": "§"}', "Telephone: §", "my cell phone is §", "Please call us at §.",
        "Tel §", "His mobile number's §", "contact no. §", "<Telephone>§</Telephone>",
        "id,mobile\n1,§", "phone me back on §",
    ),
    "card": (
        '{"cardNo": "§"}', "Use § for the order", "Card #: §", "my Mastercard is §", "CARD_NUM=§",
    ),
    "account": (
        '{"accountNo": "§"}', '{"source_account": "§"}', "Acct# §", "savings account no §",
        "my account # is §", "<AcctNbr>§</AcctNbr>", "deposit into account number §",
        "| Bank | Account |\n|---|---|\n| A | § |",
    ),
    "national_id": (
        '{"socialSecurityNumber": "§"}', "SSN#: §", "her SSN was §", "ITIN §", "--tax-id §",
        "| Name | SSN |\n|---|---|\n| Ann | § |",
    ),
    "document": ('{"nationalIdNumber": "§"}', "My driving licence number is §", "Passport #§"),
    "cvv": ('{"securityCode": "§"}', "cvc=§", "exp 04/29, CVV: §", "my card's CVV number is §"),
    "pin": ('{"userPIN": "§"}', "my debit PIN is §", "Pin - §", "SIM_PIN: §", "the PIN I set was §"),
    "name": (
        '{"middleName": "§"}', '{"recipient_name": "§"}', '{"patient": {"name": "§"}}',
        "<GivenName>§</GivenName>", "Customer name: §", '{"name_on_card": "§"}', "id,surname\n1,§",
    ),
    "address": (
        '{"addressLine1": "§"}', '{"delivery_address": "§"}', "Home address: §", "<street>§</street>",
        '{"customer_address": "§"}',
    ),
    "birth_date": ('{"dateOfBirth": "§"}', "Born: §", "my birthday is §", "<BirthDate>§</BirthDate>"),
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
    for is_held_out, by_sort in ((False, _TUNING), (True, _HELD_OUT)):
        for sort, forms in by_sort.items():
            for form in forms:
                for value in random.Random(zlib.crc32(form.encode())).sample(_VALUES[sort], 3):
                    yield Sample(sort, form, value, is_held_out)
