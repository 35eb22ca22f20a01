"""What a client of `/chat` may send."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from starlette.exceptions import HTTPException

from threadkeep.memory_store.checks import MAX_ID_CHARS

_KINDS = ("message", "resume", "stop", "auth")


class Frame(BaseModel):
    """It has exactly one of the first four fields."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    message: str | None = None
    resume: bool | str | list[Any] | dict[str, Any] | None = None
    """The answer to an approval."""
    stop: Literal[True] | None = None
    auth: str | None = Field(None, pattern=r"^[ -~]+$")
    """A key or a JWT."""

    thread_id: str | None = Field(None, min_length=1, max_length=MAX_ID_CHARS)
    context: dict[str, Any] | None = None


def read_frame(data: str | bytes, max_bytes: int) -> Frame:
    data = data.encode(errors="surrogatepass") if isinstance(data, str) else data
    if len(data) > max_bytes:
        raise HTTPException(413, f"The frame is over the limit of {max_bytes:,} bytes.")
    try:
        frame = Frame.model_validate_json(data)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        what = f"The frame's {str(error['loc'][0])[:100]!r}" if error["loc"] else "The frame"
        raise HTTPException(422, f"{what} is wrong: {error['msg']}.") from None
    if sum(getattr(frame, kind) is not None for kind in _KINDS) != 1:
        raise HTTPException(422, f"A frame must have exactly one of {', '.join(_KINDS)}.")
    if frame.message is not None and not frame.message.strip():
        raise HTTPException(422, "The message is empty.")
    if frame.resume is not None and frame.thread_id is None:
        raise HTTPException(422, "An answer to an approval needs its thread_id.")
    return frame
