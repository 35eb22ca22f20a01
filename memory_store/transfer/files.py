"""Reading the text files that users hand in, however their editor saved them."""

import codecs
import re
from pathlib import Path

from threadkeep.memory_store.errors import InvalidInputError

MAX_FILE_BYTES = 200_000_000

# UTF-32 first: its little-endian mark begins with UTF-16's.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


def read_text(path: str | Path, encoding: str | None = None) -> str:
    """The file's text, with `\\n` line ends."""
    path = Path(path)
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InvalidInputError(f"Cannot read {path}: {error.strerror}.") from error
    except ValueError:
        raise InvalidInputError(f"{str(path)!r} cannot be the name of a file.") from None
    if len(data) > MAX_FILE_BYTES:
        raise InvalidInputError(f"{path} is larger than the limit of {MAX_FILE_BYTES // 10**6} MB.")
    return decode(data, str(path), encoding)


def decode(data: bytes, file_name: str, encoding: str | None = None) -> str:
    try:
        text = data.decode(encoding or _encoding_of(data))
    except LookupError:
        raise InvalidInputError(f"{encoding!r} is not an encoding; try cp1252, cp1251 or gb18030.") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        fault = f"not {error.encoding} text; save the file as UTF-8"
        raise InvalidInputError(f"{file_name}, line {line}: {fault}.") from None
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n").removesuffix("\x1a")


def _encoding_of(data: bytes) -> str:
    for mark, encoding in _MARKS.items():
        if data.startswith(mark):
            return encoding
    if data.count(0) > len(data) // 4:
        return "utf-16-be" if data[::2].count(0) > data[1::2].count(0) else "utf-16-le"
    return "cp1252" if _is_western(data) else "utf-8"


def _is_western(data: bytes) -> bool:
    """Windows' Western code page: not UTF-8, and mostly ASCII with a few accents that spell real words.

    Other legacy encodings cannot be told apart safely in a short file, so they are refused rather than guessed.
    """
    try:
        data.decode()
    except UnicodeDecodeError:
        from charset_normalizer import from_bytes

        runs_of_three = re.search(rb"[\x80-\xff]{3}", data)
        has_utf8 = not data.decode(errors="ignore").isascii()
        return not runs_of_three and not has_utf8 and from_bytes(data, cp_isolation=["cp1252"]).best() is not None
    return False
