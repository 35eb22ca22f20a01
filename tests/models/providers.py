"""A server on loopback that speaks five model APIs, and refuses what their providers refuse."""

import json
import os
import re
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from langchain_anthropic import ChatAnthropic
from langchain_google_genai import ChatGoogleGenerativeAI
from langchain_ollama import ChatOllama
from langchain_openai import ChatOpenAI

from threadkeep.nodes.model import quirks

_PATHS = {"completions": "chat", "responses": "responses", "messages": "anthropic", "chat": "ollama"}
_FIXED_TEMPERATURE = re.compile(r"claude-(opus-4-[78]|\w+-5)|gpt-6-astra|.*-pro$|reasoner")


class Sent:
    """One request, with the settings that each API keeps in a different place."""

    def __init__(self, path, body):
        self.api, self.body = _PATHS.get(path.rpartition("/")[2], "gemini"), body
        self.model = body.get("model") or path.rpartition("/")[2].partition(":")[0]
        options = body.get("generationConfig") or body.get("options") or body
        self.temperature = options.get("temperature")
        self.top_p = options.get("top_p", options.get("topP"))
        caps = ("max_tokens", "max_completion_tokens", "max_output_tokens", "maxOutputTokens", "num_predict")
        self.cap = next((options[name] for name in caps if name in options), None)
        self.schema = (
            body.get("response_format", {}).get("json_schema", {}).get("schema")
            or (body.get("text") or body.get("output_config") or {}).get("format", {}).get("schema")
            or options.get("responseJsonSchema")
            or body.get("format")
        )


class Providers(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.answer = lambda sent: "OK"
        self.refuse = lambda sent: None
        """Gives None, or a status, a message and perhaps headers."""
        self.thinking = 0
        """Tokens that the model spends before it answers."""
        self.prompt_tokens = 10
        self.loaded = None
        """What Ollama lists as running."""
        self.sent = []

    def model(self, api, name, **options):
        """The provider's real client, pointed here."""
        keyed = {"model": name, "base_url": self.url, "api_key": "secret-key", "max_retries": 0} | options
        if api == "anthropic":
            return ChatAnthropic(**keyed)
        if api == "gemini":
            return ChatGoogleGenerativeAI(**keyed, vertexai=False)
        if api == "ollama":
            return ChatOllama(model=name, base_url=self.url, **options)
        return ChatOpenAI(**keyed | {"base_url": f"{self.url}/v1"}, use_responses_api=api == "responses")

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


def _refusal(sent):
    body = sent.body
    if sent.temperature not in (None, 1) and (_FIXED_TEMPERATURE.match(sent.model) or "thinking" in body):
        return 400, "Unsupported parameter: 'temperature' is not supported with this model."
    if sent.api == "chat" and "max_tokens" in body and re.match("gpt-[56]|reasoner", sent.model):
        return 400, "Unsupported parameter: 'max_tokens' is not supported. Use 'max_completion_tokens' instead."
    if sent.api == "chat" and (sent.model.endswith("-pro") or (sent.model.startswith("gpt-6") and "tools" in body)):
        return 400, "This model is only supported in v1/responses."
    if sent.api == "responses" and (sent.cap or 16) < 16:
        return 400, "Invalid 'max_output_tokens': integer below minimum value."
    if sent.api == "responses" and ("response_format" in body or "max_tokens" in body):
        return 400, "Unknown parameter."
    if sent.api == "anthropic" and sent.temperature is not None and sent.top_p is not None:
        return 400, "`temperature` and `top_p` cannot both be specified for this model."
    if sent.api == "anthropic" and (sent.temperature or 0) > 1:
        return 400, "temperature: range: 0..1"
    if sent.api == "anthropic" and sent.cap <= body.get("thinking", {}).get("budget_tokens", 0):
        return 400, "`max_tokens` must be greater than `thinking.budget_tokens`."
    return None


def _reply(sent, text, cut, read):
    if sent.api == "chat":
        choice = {"message": {"role": "assistant", "content": text}, "finish_reason": "length" if cut else "stop"}
        usage = {"prompt_tokens": read, "completion_tokens": 1, "total_tokens": read + 1}
        return {"id": "1", "model": sent.model, "choices": [choice], "usage": usage}
    if sent.api == "responses":
        content = [{"type": "output_text", "text": text, "annotations": []}]
        message = {"type": "message", "id": "m", "role": "assistant", "content": content}
        ending = {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
        output = [message] if text else [{"type": "reasoning", "id": "r", "summary": []}]
        whole = {"id": "1", "model": sent.model, "output": output, "text": sent.body.get("text")}
        return whole | (ending if cut else {"status": "completed"})
    if sent.api == "anthropic":
        block = {"type": "text", "text": text} if text else {"type": "thinking", "thinking": "Hm", "signature": "s"}
        if text and (tool := sent.body.get("tool_choice", {}).get("name")):
            block = {"type": "tool_use", "id": "t", "name": tool, "input": json.loads(text)}
        usage = {"input_tokens": read, "output_tokens": 1}
        whole = {"id": "1", "type": "message", "role": "assistant", "model": sent.model, "usage": usage}
        return whole | {"content": [block], "stop_reason": "max_tokens" if cut else "end_turn"}
    if sent.api == "gemini":
        content = {"role": "model", "parts": [{"text": text}] if text else []}
        return {"candidates": [{"content": content, "finishReason": "MAX_TOKENS" if cut else "STOP"}]}
    ending = {"done": True, "done_reason": "length" if cut else "stop", "prompt_eval_count": read, "eval_count": 1}
    return {"model": sent.model, "message": {"role": "assistant", "content": text}} | ending


def _events(sent, reply, text):
    """The same reply as a stream."""
    if sent.api == "chat":
        return [
            reply | {"choices": [{"index": 0, "delta": choice.pop("message")} | choice for choice in reply["choices"]]}
        ]
    if sent.api == "responses":
        delta = {
            "type": "response.output_text.delta",
            "delta": text,
            "output_index": 0,
            "content_index": 0,
            "item_id": "m",
        }
        return [delta, {"type": f"response.{reply['status']}", "response": reply}]
    return [
        {"type": "message_start", "message": reply | {"content": [], "stop_reason": None}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": text}},
        {"type": "message_delta", "delta": {"stop_reason": reply["stop_reason"]}, "usage": reply["usage"]},
        {"type": "message_stop"},
    ]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        is_ollama = self.path == "/api/ps" and self.server.loaded is not None
        self._send(*((200, {"models": self.server.loaded}) if is_ollama else (404, "Not found")))

    def do_POST(self):
        server = self.server
        sent = Sent(self.path, json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        server.sent.append(sent)
        if refusal := _refusal(sent) or server.refuse(sent):
            status, message, *headers = refusal
            error = message if sent.api == "ollama" else {"code": status, "message": message}
            return self._send(status, {"error": error}, *headers)
        cut = sent.cap is not None and sent.cap <= server.thinking
        text = "" if cut else server.answer(sent)
        reply = _reply(sent, text, cut, server.prompt_tokens)
        if sent.api == "ollama" or not sent.body.get("stream"):
            return self._send(200, reply)
        events = [f"event: {e.get('type', '')}\ndata: {json.dumps(e)}\n\n" for e in _events(sent, reply, text)]
        return self._send(200, "".join(events), {"Content-Type": "text/event-stream"})

    def _send(self, status, body, headers=None):
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(data), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


@pytest.fixture
def providers(monkeypatch):
    """The stand-in for every provider. Clients that read their address from the environment are sent there too."""
    for name in list(os.environ):
        if name.startswith(("ANTHROPIC_", "GOOGLE_", "GEMINI_", "OLLAMA_")):
            monkeypatch.delenv(name)
    monkeypatch.setattr(quirks, "_learned", {})  # a port may be given out twice
    # Each new client would read the certificate bundle, which is slow, and the stand-in speaks plain HTTP.
    monkeypatch.setattr(ssl.SSLContext, "load_verify_locations", lambda *_, **__: None)
    with Providers() as server:
        for name in ("ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL", "OLLAMA_HOST"):
            monkeypatch.setenv(name, server.url)
        yield server
