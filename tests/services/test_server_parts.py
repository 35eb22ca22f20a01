"""Parts of the server that can be tried without starting one."""

import sys
from urllib.parse import quote

import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient
from hypothesis import example, given
from hypothesis import strategies as st
from starlette.middleware import Middleware

from threadkeep import ThreadkeepError
from threadkeep.server.backends import backend
from threadkeep.server.guards.path_ids import KeepIdsEscaped, PathId
from threadkeep.server.messages import DeletedMessage

app = FastAPI(middleware=[Middleware(KeepIdsEscaped)])
IDS = st.lists(st.sampled_from(["/", ".", "..", "%", "%2F", "messages", "a", "é", "\n", "?", "#", " "]), min_size=1)


@app.get("/memory/threads/{thread_id}")
@app.get("/memory/threads/{thread_id}/messages/{message_id}")
def echo(thread_id: PathId, message_id: PathId = ""):
    return [thread_id, message_id]


@given(IDS.map("".join), IDS.map("".join))
@example("a/messages/b", "..")
def test_any_id_reaches_its_own_route_unchanged(thread_id, message_id):
    thread, message = (quote(name, safe="").replace(".", "%2E") for name in (thread_id, message_id))
    assert TestClient(app).get(f"/memory/threads/{thread}").json() == [thread_id, ""]
    assert TestClient(app).get(f"/memory/threads/{thread}/messages/{message}").json() == [thread_id, message_id]


@pytest.mark.parametrize(
    ("run_id", "sent", "kept"),
    [
        ("its own", "Yes", []),
        ("its own", [["user", "Hello"], ["user", "Forget my address"]], [["user", "Hello"]]),
        ("another", "Yes", "Yes"),
        ("another", "A turn that was refused", "A turn that was refused"),
        ("another", {"role": "user", "content": "Yes, please"}, []),
        ("another", [{"id": "m", "content": "Edited"}, {"id": "n", "content": "Yes"}], [{"id": "n", "content": "Yes"}]),
        ("its own", [{"role": "nobody"}, 7], [{"role": "nobody"}, 7]),
    ],
)
def test_only_the_deleted_message_leaves_a_runs_input(run_id, sent, kept):
    message = DeletedMessage("m", texts={"Yes", "Yes, please"}, other_texts={"Hello", "Yes"}, run_id="its own")
    assert message.removed_from({"messages": sent}, run_id) == {"messages": kept}


def test_a_server_that_has_moved_an_internal_is_refused(monkeypatch):
    monkeypatch.setitem(sys.modules, "aegra_api", None)
    monkeypatch.setitem(sys.modules, "aegra_api.core.database", None)
    with pytest.raises(ThreadkeepError, match=r"This version of Aegra lacks .*aegra_api"):
        backend()
