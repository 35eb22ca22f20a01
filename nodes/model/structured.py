"""Replies in the caller's schema: asked for in the prompt, checked in code, and repaired a bounded number of times."""

import json
from collections.abc import Callable, Mapping
from typing import Any

from jsonschema import SchemaError
from jsonschema.exceptions import best_match
from jsonschema.validators import validator_for
from langchain_core.messages import AIMessage
from pydantic import PydanticUserError, TypeAdapter, ValidationError
from referencing import Registry
from referencing.exceptions import Unresolvable

from threadkeep.memory_store.errors import InvalidInputError, ModelError
from threadkeep.nodes.model.memory_call import read_json
from threadkeep.nodes.prompt.quoting import quoted

REPAIRS = 2
_QUOTED_CHARS = 400


class ResponseFormat:
    def __init__(self, schema: type | Mapping[str, Any]) -> None:
        """`schema` is a JSON Schema, or a type that Pydantic can validate."""
        try:
            self._adapter = None if isinstance(schema, Mapping) else TypeAdapter[Any](schema)
            self.schema: dict[str, Any] = self._adapter.json_schema() if self._adapter else dict(schema)  # type: ignore[arg-type]
            validator_for(self.schema).check_schema(self.schema)
        except (SchemaError, PydanticUserError, AttributeError) as error:
            raise InvalidInputError(f"response_format is not a usable schema: {str(error).splitlines()[0]}") from None

    @property
    def notice(self) -> str:
        return f"Reply with JSON only, valid for this JSON Schema: {json.dumps(self.schema, ensure_ascii=False)}"

    def obtain(self, ask: Callable[[list[str]], AIMessage]) -> tuple[AIMessage, Any]:
        """`ask` calls the model with further notices. A reply that calls tools has no value yet."""
        notices: list[str] = []
        for _ in range(1 + REPAIRS):
            reply = ask(notices)
            if reply.tool_calls:
                return reply, None
            try:
                return reply, self._parse(str(reply.text))
            except ModelError as error:
                problem = str(error)[:_QUOTED_CHARS]
            notices = [f"You replied {quoted(reply.text[:_QUOTED_CHARS])}. Fix this and reply again: {quoted(problem)}"]
        raise ModelError(f"The model's reply did not fit the schema after {REPAIRS} repairs: {problem}")

    def _parse(self, text: str) -> Any:
        try:
            value = json.loads(text)
        except ValueError:
            try:
                value = read_json(text)
            except ModelError:
                raise ModelError("it is not complete, valid JSON") from None
        try:
            if self._adapter:
                return self._adapter.validate_json(json.dumps(value))
            # An empty registry, or jsonschema would fetch whatever URL a $ref names.
            error = best_match(validator_for(self.schema)(self.schema, registry=Registry()).iter_errors(value))
        except ValidationError as invalid:
            raise ModelError(
                "; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in invalid.errors())
            ) from None
        except Unresolvable as missing:
            raise InvalidInputError(f"response_format refers to {missing.ref}, which is not inside it.") from None
        if error:
            raise ModelError(f"{error.json_path}: {error.message}")
        return value
