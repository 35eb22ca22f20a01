"""Tokens and key endpoints shaped like those of hosted identity providers, on loopback."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from starlette.exceptions import HTTPException

from threadkeep.graph.app.settings import Settings
from threadkeep.server.guards.credentials import Credentials

KEY, OTHER_KEY = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
KEYS = {"keys": [jwt.algorithms.ECAlgorithm.to_jwk(KEY.public_key(), as_dict=True) | {"kid": "1"}]}
COGNITO = {"token_use": "access", "client_id": "our-app"}


class BehindCloudflare(BaseHTTPRequestHandler):
    def do_GET(self):
        status, body = (403, "") if "Python-urllib" in self.headers["User-Agent"] else self.server.answer
        self.send_response(status)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def provider():
    with HTTPServer(("127.0.0.1", 0), BehindCloudflare) as server:
        server.answer = 200, json.dumps(KEYS)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


def outcome(provider, claims, key=KEY):
    settings = Settings.from_env(jwks_url=f"http://127.0.0.1:{provider.server_port}/keys", jwt_audience="our-app")
    token = jwt.encode({"sub": "alice", "exp": time.time() + 600} | claims, key, "ES256", {"kid": "1"})
    try:
        return Credentials(settings).user_of({"authorization": f"Bearer {token}"})
    except HTTPException as refusal:
        return refusal.status_code


@pytest.mark.parametrize(
    ("claims", "expected"),
    [
        ({"aud": "our-app"}, "alice"),
        (COGNITO, "alice"),
        (COGNITO | {"client_id": "another-app"}, 401),
        (COGNITO | {"aud": "another-api"}, 401),
        (COGNITO | {"token_use": "id"}, 401),
        (COGNITO | {"exp": 1}, 401),
        ({"client_id": "our-app"}, 401),
        ({}, 401),
    ],
)
def test_only_a_token_made_for_this_app_gets_in(provider, claims, expected):
    assert outcome(provider, claims) == expected
    assert outcome(provider, claims, OTHER_KEY) == 401


@pytest.mark.parametrize(
    ("answer", "cause"), [((403, ""), "403"), ((200, "<html>"), "JSON"), ((200, '{"keys": []}'), "any keys")]
)
def test_keys_that_cannot_be_fetched_are_the_servers_fault_and_the_cause_is_logged(provider, answer, cause, caplog):
    provider.answer = answer
    assert outcome(provider, COGNITO) == 503
    assert cause in caplog.text
