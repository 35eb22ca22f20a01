import pytest
from hypothesis import given
from hypothesis import strategies as st

from threadkeep.memory_store.text.secrets import mask_secrets

# Put together here so that secret scanners do not take them for real.
OPENAI_KEY = "sk-" + "proj-Ab3dEf6hIj9lMn2pQr5t"
GITHUB_TOKEN = "ghp" + "_" + "a1B2" * 9
PRIVATE_KEY = "-----BEGIN RSA " + "PRIVATE KEY-----\nMIIEow+/=\nAAAA\n-----END RSA PRIVATE KEY-----"

MASKED = {
    "Card 4111 1111 1111 1111, thanks": "Card [card number], thanks",
    "4111-1111-1111-1111": "[card number]",
    "amex 3782 822463 10005.": "amex [card number].",
    "5555555555554444 12 27": "[card number] 12 27",
    "No. 2 4111 1111 1111 1111": "No. 2 [card number]",
    "卡号是4111111111111111。": "卡号是[card number]。",
    f"use {OPENAI_KEY} here": "use [secret key] here",
    f"TOKEN={GITHUB_TOKEN}": "TOKEN=[secret key]",
    f"{PRIVATE_KEY} is it": "[secret key] is it",
    "My API key is 9f8e7d6c5b4a39281706.": "My API key is [secret key].",
    "Authorization: Bearer abc123def456ghi789": "Authorization: Bearer [secret key]",
    "postgres://ann:s3cret@db/app": "postgres://ann:[password]@db/app",
    "My password is hunter2 and I live in Ghent": "My password is [password] and I live in Ghent",
    "My password is swordfish.": "My password is [password].",
    "My password is swordfish and I live in Ghent": "My password is [password] and I live in Ghent",
    "my password's hunter2": "my password's [password]",
    "The password for my home router is Tr0ub4dor&3": "The password for my home router is [password]",
    "I changed my password to qwerty123!": "I changed my password to [password]",
    'password: "correct horse battery staple"': "password: [password]",
    '{"password": "opensesame", "user": "ann"}': '{"password": [password], "user": "ann"}',
    "DB_PASSWORD=opensesame": "DB_PASSWORD=[password]",
    "My PIN is 4821.": "My PIN is [password].",
    "Мой пароль — qwerty123, не забудь": "Мой пароль — [password], не забудь",
    "Пароль от почты: солнышко": "Пароль от почты: [password]",
    "Mein Passwort lautet Sommer2024": "Mein Passwort lautet [password]",
    "Mon mot de passe est azerty12.": "Mon mot de passe est [password].",
    "Mi contraseña es gato1234": "Mi contraseña es [password]",
    "我的密码是abc12345，谢谢": "我的密码是[password]，谢谢",
    "Pay for the order with 4111111111111111": "Pay for the order with [card number]",
    "card id: 4111111111111111": "card id: [card number]",
    "Mir 2200 0000 0000 0004, Diners 30569309025904": "Mir [card number], Diners [card number]",
    "cvv 123": "cvv [password]",
    "My PIN is 482193": "My PIN is [password]",
    "The pincode for my bank card is 482193": "The pincode for my bank card is [password]",
    "I live in Pune and my door PIN is 482193": "I live in Pune and my door PIN is [password]",
    "Use pin 4821 to get in": "Use pin [password] to get in",
    "Пин-код 4821": "Пин-код [password]",
    'connect(password="hunter2")': "connect(password=[password])",
    "connect(password=hunter2)": "connect(password=[password])",
    'if password == "opensesame":': "if password == [password]:",
    "password = swordfish": "password = [password]",
    "password: monkey": "password: [password]",
    "My password is password.": "My password is [password].",
    "My password is password123": "My password is [password]",
    "My password is summer_2024": "My password is [password]",
    "My password is correct-horse-battery": "My password is [password]",
    "My password is john.smith99": "My password is [password]",
    "My password is $ecret99": "My password is [password]",
    "My password is Xk(9pQ2z": "My password is [password]",
    "wifi password hunter22": "wifi password [password]",
    "密码123456": "密码[password]",
    "License key: ABCD1-EFGH2-JKLM3": "License key: [secret key]",
    "token = 'a8f5f167f44f4964e6c998dee827110c'": "token = [secret key]",
}


@pytest.mark.parametrize(("text", "masked"), MASKED.items())
def test_secrets_are_masked_once(text, masked):
    assert mask_secrets(text) == masked
    assert mask_secrets(masked) == masked


@pytest.mark.parametrize(
    "text",
    [
        "Order 4111 1111 1111 1112 is late",
        "Call +49 151 2345 67890 or 555-0134",
        "ISBN 9780306406157, at 1700000000004 ms, pi is 3.4111111111111111",
        "I forgot my password and can't log in",
        "My password is too short",
        "My password is wrong.",
        "My password manager is Bitwarden.",
        "How do I reset a password in Windows11?",
        "def login(password: str) -> None:",
        "The token limit is 4096",
        "Pin numpy to 2024 releases",
        "sk-learn-is-a-library-for-python",
        "commit 9f8e7d6c5b4a39281706 fixed it",
        "Wire the LED to pin 101",
        "The data pin is GPIO17.",
        "My favourite pin is enamel",
        "My pin is loose",
        "pin numpy==1.26.4",
        "Ship it to Kochi, my pincode is 682016.",
        "12 MG Road, Bengaluru, PIN 560001",
        "What is the CVV for? The CVV is optional.",
        "My phone's IMEI is 490154203237518.",
        "It shows 356938035643809 under the battery",
        "My order number is 4111111111111111",
        "Tracking: 5555555555554444",
        '{"order_id": 4111111111111111}',
        "Die Bestellnummer ist 4111111111111111",
        "Barcode 4006381333932, built 20240229120004",
        "The password is case-sensitive.",
        "The password is optional, and the passphrase is mandatory.",
        "My password is different.",
        "The password is 12-character minimum",
        "The password is 128 bits long",
        "I saved the password to 1Password",
        "The password is SHA256 hashed",
        "Das Passwort ist ungültig.",
        "token = base64.b64encode(raw_value)",
        "token = access_token_v2",
        "api_key = settings.openai_key_2024",
        'api_key = "your-api-key-here-123"',
        "connect(password=password)",
        "connect(user=name, password=db_password, port=5432)",
        "login(password=entered)",
        "password = getpass()",
        'password = input("Password: ") or ask("again")',
        'password = os.getenv("DB_PASSWORD")',
        "password: req.body.password,",
        "password: SecretStr",
        "password VARCHAR(255) NOT NULL",
        "password_sha256 = digest",
        "if password == confirm_password:",
        "PASSWORD=${DB_PASSWORD}",
        "password: {{ vault_password }}",
        "password=<your password>",
        "Password: ********",
        "PWD=/home/ann/project2",
        "postgres://user:${PASSWORD}@db/app or postgres://user:password@db/app",
        "CONSTRAINT pk_customer_orders_2024 PRIMARY KEY",
    ],
)
def test_other_text_is_left_alone(text):
    assert mask_secrets(text) == text


PIECES = [*MASKED, "password", "token", " is ", ":", "=", " ", "\n", '"', "[", "]", ".", "4111", "x9y8z7"]


@pytest.mark.slow
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=8).map("".join))
def test_masking_twice_changes_nothing(text):
    masked = mask_secrets(text)
    assert mask_secrets(masked) == masked
