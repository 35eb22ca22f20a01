"""Credentials, the rate limit, and what keeps a server from starting."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import httpx
import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from deletion_checks import check_deleting, places_holding
from services import DidNotStartError, aegra, dev_server, postgres, redis
from sockets import chat, chat_of
from starlette.exceptions import HTTPException
from websockets.exceptions import InvalidStatus

from threadkeep.graph.app.settings import Settings
from threadkeep.memory_store.errors import ThreadkeepError
from threadkeep.server.guards.credentials import Credentials
from threadkeep.server.guards.rate_limit import RateLimit

SECRET = "a secret of thirty-two characters"
RUN = {"assistant_id": "threadkeep", "input": {"messages": "Hello"}}


def settings(**values):
    return Settings.from_env(**values)


def bearer(key=SECRET, algorithm="HS256", **claims):
    claims = {name: v for name, v in ({"sub": "李娜", "exp": time.time() + 3600} | claims).items() if v is not None}
    return {"authorization": f"Bearer {jwt.encode(claims, key, algorithm, {'kid': 'one'})}"}


def refusal(call, *arguments):
    with pytest.raises(HTTPException) as raised:
        call(*arguments)
    return raised.value


def test_a_jwt_must_be_signed_current_and_meant_for_us():
    user_of = Credentials(settings(jwt_secret=SECRET, jwt_audience="us", jwt_issuer="them")).user_of
    good = partial(bearer, aud="us", iss="them")
    assert user_of(good()) == "李娜"
    wrong = [good(key="x" * 32), good(key=None, algorithm="none"), good(exp=1), good(exp=None), good(aud="others")]
    wrong += [good(iss="others"), good(sub=None), good(sub=""), {"authorization": "Bearer a.b.c"}, {}]
    assert {refusal(user_of, headers).status_code for headers in wrong} == {401}


@pytest.fixture
def provider(tmp_path):
    """The URL of an identity provider's keys, and a way to get its tokens."""
    key = ec.generate_private_key(ec.SECP256R1())
    public = jwt.algorithms.ECAlgorithm.to_jwk(key.public_key(), as_dict=True)
    (tmp_path / "keys").write_text(json.dumps({"keys": [public | {"kid": "one"}]}))
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/keys", partial(bearer, key=key, algorithm="ES256", aud="us")
        server.shutdown()


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        ({"api_keys": "alice:hunter2"}, "Entry 1 .* 16"),
        ({"api_keys": "hunter2-0123456789"}, "must be user:key"),
        ({"api_keys": "a:hunter2-0123456789,b:hunter2-0123456789"}, "Entry 2 .* another user"),
        ({"jwt_secret": "hunter2"}, "THREADKEEP_JWT_SECRET"),
        ({"jwks_url": "https://id.example/keys"}, "needs THREADKEEP_JWT_AUDIENCE"),
        ({"rate_limit": "often"}, "like 120/minute"),
    ],
)
def test_a_wrong_setting_is_named_and_its_secret_is_not(values, reason):
    with pytest.raises(ThreadkeepError, match=reason) as raised:
        Credentials(settings(**values)), RateLimit(settings(**values))
    assert "hunter2" not in str(raised.value)


def test_the_window_slides(monkeypatch):
    limit, start = RateLimit(settings(rate_limit="2/minute")), time.time()

    def at(seconds):
        monkeypatch.setattr(time, "time", lambda: start + seconds)

    for seconds in (0, 40):
        at(seconds)
        limit.count("alice")
    at(50.5)
    assert refusal(limit.count, "alice").headers == {"Retry-After": "10"}
    limit.count("bob")
    limit.count("alice", allowance="render")
    at(61.5)
    limit.count("alice")
    assert refusal(limit.count, "alice").headers == {"Retry-After": "39"}


def test_without_its_redis_nothing_gets_past_the_limit():
    with redis() as url:
        limit = RateLimit(settings(rate_limit="2/minute", redis_url=url))
    assert refusal(limit.count, "alice").status_code == 503


def test_two_servers_take_a_providers_tokens_and_share_one_limit_over_http_and_sockets(endpoint, provider):
    keys_url, signed = provider
    with ExitStack() as stack, ThreadPoolExecutor(2) as pool:
        env = endpoint.env | {"THREADKEEP_JWKS_URL": keys_url, "THREADKEEP_JWT_AUDIENCE": "us"}
        env |= {"THREADKEEP_RATE_LIMIT": "6/hour", "THREADKEEP_REDIS_URL": stack.enter_context(redis())}
        urls = list(pool.map(stack.enter_context, [dev_server(env), dev_server(env)]))
        one, two = (stack.enter_context(httpx.Client(base_url=url, headers=signed(), timeout=120)) for url in urls)
        sockets = [stack.enter_context(chat_of(one)), stack.enter_context(chat(urls[1]))]
        sockets[1].send(auth=signed()["authorization"].removeprefix("Bearer "))

        another_key = ec.generate_private_key(ec.SECP256R1())
        for forged in (signed(key=another_key), signed(aud="others"), bearer(aud="us")):
            assert one.get("/memory", headers=forged).status_code == 401
            with pytest.raises(InvalidStatus, match="403"), chat(urls[0], forged):
                pass

        def each_kind(first, second):
            yield first.post("/runs/wait", json=RUN)
            yield second.post("/runs/stream", json=RUN)
            yield first.get("/memory/facts")
            yield second.delete("/memory")  # the calls that it makes itself are not counted

        assert [socket.turn(message="Hello")["type"] for socket in sockets] == ["done"] * 2
        assert [answer.status_code for answer in each_kind(one, two)] == [200] * 4
        refused = list(each_kind(two, one))
        assert [answer.status_code for answer in refused] == [429] * 4
        assert all(0 < int(answer.headers["Retry-After"]) <= 3600 for answer in refused)
        for socket in sockets * 2:  # they stay open
            error = socket.turn(message="Hello")
            assert error["status"] == 429
            assert 0 < error["retry_after"] <= 3600
        assert one.post("/runs/batch", json=[RUN] * 7, headers=signed(sub="bob")).status_code == 429
        assert len(endpoint.requests) == 4
        assert two.get("/memory", headers=signed(sub="bob")).json()["user_id"] == "bob"
        assert one.get("/ok").is_success


def test_a_deployed_server_without_auth_starts_only_if_that_is_meant(endpoint):
    with postgres() as database:
        with pytest.raises(DidNotStartError, match="set THREADKEEP_NO_AUTH=true"), aegra(endpoint.env, database):
            pass
        with (
            aegra(endpoint.env | {"THREADKEEP_NO_AUTH": "true"}, database) as url,
            httpx.Client(base_url=url, headers={"Host": "threadkeep.internal"}, timeout=120) as http,
        ):
            thread = http.post("/threads", json={}).json()["thread_id"]
            run = RUN | {"input": {"messages": "I love cyberpunk"}, "context": {"user_id": "alice"}}
            http.post(f"/threads/{thread}/runs/wait", json=run).raise_for_status()
            assert "cyberpunk" in http.get("/memory/facts", params={"user_id": "alice"}).text
            assert "A user id is needed" in http.get("/memory/facts").json()["detail"]
            assert http.delete("/memory", params={"user_id": "alice"}).json()["threads"] == 1
            with chat(url) as socket:
                assert "A user id is needed" in socket.turn(message="Hello")["detail"]
                assert socket.turn(message="Hello", context={"user_id": "bob"})["reply"] == "Noted."
            with (
                httpx.Client(base_url=url, params={"user_id": "carol"}, timeout=120) as carol,
                httpx.Client(base_url=url, params={"user_id": "dana"}, timeout=120) as dana,
            ):
                check_deleting(carol, dana, partial(places_holding, folder=None, database=database))
