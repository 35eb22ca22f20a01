"""Tools for the repository's pull requests and issues."""

from typing import Literal

from langchain_core.tools import BaseTool
from pydantic import BaseModel, PositiveInt

from threadkeep.memory_store.errors import InvalidInputError
from threadkeep.nodes.tool_calls.policy import Args, guard_tool
from threadkeep.workspace.repo.github import GitHub, list_items, post, read_diff, read_item

MAX_POST_CHARS = 18_000
"""A longer post would be cut in the request for approval."""
_SECONDS = 120


class LineComment(BaseModel):
    path: str
    line: PositiveInt
    body: str


def github_tools(github: GitHub) -> list[BaseTool]:
    def github_list(
        kind: Literal["pulls", "issues"], state: Literal["open", "closed", "all"] = "open", page: PositiveInt = 1
    ) -> str:
        """List the repository's pull requests or issues."""
        return list_items(github, kind, state, page)

    def github_read(number: PositiveInt, page: PositiveInt = 1) -> str:
        """Read a pull request or an issue, with its comments."""
        return read_item(github, number, page)

    def github_diff(number: PositiveInt, page: PositiveInt = 1) -> str:
        """Read a pull request's diff."""
        return read_diff(github, number, page)

    def github_comment(number: PositiveInt, body: str) -> str:
        """Post a comment on a pull request or an issue. The user is asked first."""
        _check_length([body])
        return post(github, f"issues/{number}/comments", {"body": body})

    def github_review(
        number: PositiveInt,
        body: str,
        verdict: Literal["COMMENT", "APPROVE", "REQUEST_CHANGES"] = "COMMENT",
        comments: list[LineComment] | None = None,
    ) -> str:
        """Post a review of a pull request, with any comments on lines of the new files. The user is asked first."""
        _check_length([body, *(f"\n\n{comment.path}:{comment.line}: {comment.body}" for comment in comments or [])])
        on_lines = [comment.model_dump() for comment in comments or []]
        return post(github, f"pulls/{number}/reviews", {"body": body, "event": verdict, "comments": on_lines})

    def whole_text(args: Args) -> str:
        what = f"review ({args['verdict']})" if "verdict" in args else "comment"
        on_lines = [f"{comment['path']}:{comment['line']}: {comment['body']}" for comment in args.get("comments") or []]
        return "\n\n".join([f"Post this {what} on {github.repository}#{args['number']}?", args["body"], *on_lines])

    reading = [guard_tool(tool, "read", timeout=_SECONDS) for tool in (github_list, github_read, github_diff)]
    posting = [guard_tool(tool, "external", preview=whole_text) for tool in (github_comment, github_review)]
    return [*reading, *posting]


def _check_length(parts: list[str]) -> None:
    if sum(map(len, parts)) > MAX_POST_CHARS:
        raise InvalidInputError(f"Not posted: a post can have at most {MAX_POST_CHARS:,} characters.")
