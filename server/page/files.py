"""The page itself: plain files from `static/`, which hold nobody's data and so need no credentials."""

from hashlib import sha256
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Header, HTTPException, Response

_FOLDER = Path(__file__).parents[1] / "static"
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}
_FILES = {file.name: file.read_bytes() for file in sorted(_FOLDER.iterdir()) if file.suffix in _TYPES}
# Otherwise the browser learns of each module only from the one that imports it, a round trip at a time.
_PRELOADS = ", ".join(f"<page/{name}>; rel=modulepreload" for name in _FILES if name.endswith(".js"))

router = APIRouter()


@router.get("/")
async def page() -> Response:
    return Response(_FILES["page.html"], headers=_HEADERS | {"Link": _PRELOADS}, media_type=_TYPES[".html"])


@router.get("/page/{name}")
async def page_file(name: str, if_none_match: Annotated[str, Header()] = "") -> Response:
    if name not in _FILES:
        raise HTTPException(404)
    headers = _HEADERS | {"ETag": f'"{sha256(_FILES[name]).hexdigest()[:16]}"'}
    if headers["ETag"] in if_none_match:
        return Response(status_code=304, headers=headers)
    return Response(_FILES[name], headers=headers, media_type=_TYPES[Path(name).suffix])
