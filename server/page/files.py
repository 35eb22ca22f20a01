"""The page itself: plain files from `static/`, which hold nobody's data and so need no credentials."""

from pathlib import Path

from fastapi import APIRouter, HTTPException, Response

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

router = APIRouter()


@router.get("/")
def page() -> Response:
    return page_file("page.html")


@router.get("/page/{name}")
def page_file(name: str) -> Response:
    for file in _FOLDER.iterdir():
        if file.name == name and file.suffix in _TYPES:
            return Response(file.read_bytes(), headers=_HEADERS, media_type=_TYPES[file.suffix])
    raise HTTPException(404)
