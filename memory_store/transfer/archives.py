"""The zip that ChatGPT and Claude send when asked for one's data. It is read in memory, and never unpacked to disk."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

from threadkeep.memory_store.checks import shown
from threadkeep.memory_store.transfer.files import MAX_FILE_BYTES
from threadkeep.memory_store.transfer.rows import BadRowError

MAX_UNPACKED_BYTES = MAX_FILE_BYTES

# ChatGPT splits a long history into conversations-000.json, conversations-001.json and so on.
_CONVERSATIONS = re.compile(r"(.*[/\\])?conversations(-\d+)?\.json")
_ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, OverflowError, RuntimeError, ValueError)


def is_zip(path: Path) -> bool:
    try:
        if not path.is_file():  # a pipe can be read only once
            return False
        with path.open("rb") as file:
            return file.read(4) in (b"PK\x03\x04", b"PK\x05\x06")
    except OSError:  # reading it as text reports the cause
        return False


def conversation_files(path: Path) -> Iterator[tuple[str, bytes]]:
    """The name and content of each file of conversations. Pictures and the rest are not opened."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = [member for member in archive.infolist() if _CONVERSATIONS.fullmatch(member.filename)]
            _check(members)
            for member in sorted(members, key=lambda member: member.filename):
                with archive.open(member) as file:
                    yield member.filename, file.read(member.file_size + 1)  # bounded, even if the size is a lie
    except _ZIP_FAULTS as error:
        raise BadRowError("", f"the zip is damaged or locked ({shown(str(error))}); download it again") from None


def _check(members: list[zipfile.ZipInfo]) -> None:
    if not members:
        advice = "unpack any other archive first, and save a spreadsheet as CSV"
        raise BadRowError("", f"it is a zip with no conversations.json, so not ChatGPT's or Claude's; {advice}")
    if sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
        raise BadRowError("", f"its conversations unpack to more than the limit of {MAX_UNPACKED_BYTES // 10**6} MB")
    # zipfile puts no bound on what one read of bzip2 or LZMA unpacks to.
    if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
        raise BadRowError("", "the zip is compressed in an unusual way; unpack it first")
