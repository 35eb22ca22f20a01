"""The chat page: its files, and the routes that only it uses."""

from fastapi import APIRouter

from threadkeep.server.page import files, routes

router = APIRouter(include_in_schema=False)
router.include_router(files.router)
router.include_router(routes.router)
