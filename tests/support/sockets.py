"""A client of the WebSocket `/chat`."""

import json
from contextlib import contextmanager

from websockets.sync.client import connect


class Chat:
    def __init__(self, socket):
        self.socket = socket

    def send(self, **frame):
        self.socket.send(json.dumps(frame))

    def receive(self):
        return json.loads(self.socket.recv(120))

    def ending(self):
        """The next event that is not a token, with the tokens before it under "tokens"."""
        tokens = []
        while (event := self.receive())["type"] == "token":
            tokens.append(event["text"])
        return event | {"tokens": tokens}

    def turn(self, **frame):
        self.send(**frame)
        return self.ending()


@contextmanager
def chat(url, headers=None, query=""):
    address = f"{str(url).rstrip('/').replace('http', 'ws', 1)}/chat{query}"
    with connect(address, additional_headers=headers, proxy=None, open_timeout=60) as socket:
        yield Chat(socket)


def chat_of(client):
    """With the address and the credentials of an HTTP client."""
    return chat(client.base_url, {"Authorization": client.headers["Authorization"]})
