"""Files as bytes and as text."""

import bz2
import codecs
import gzip
import lzma
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import chardet

from fewask.core import limits
from fewask.core.errors import FewaskError

_PACKED: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def suffix_of(path: Path) -> str:
    """The suffix that names the format, in lower case: `.csv` for `Data.CSV.gz`."""
    return (path.with_suffix("") if path.suffix.lower() in _PACKED else path).suffix.lower()


def read_bytes(path: Path) -> bytes:
    """A file's content, unpacked if its name ends in .gz, .bz2 or .xz."""
    try:
        limits.check_limit(f"Bytes in {path}", packed := path.stat().st_size, limits.EXPANDED_BYTES)
        if path.suffix.lower() not in _PACKED:
            return path.read_bytes()
        with _PACKED[path.suffix.lower()](path) as file:
            blocks, size = [], 0
            # A large one is only measured at first, so that refusing it takes no memory.
            while block := file.read(1 << 22):
                limits.check_expansion(path, packed, size := size + len(block))
                blocks += [block] if size <= limits.HARMLESS_BYTES else []
            if size <= limits.HARMLESS_BYTES:
                return b"".join(blocks)
            blocks.clear()
            file.seek(0)
            return file.read(size)
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise FewaskError(f"Cannot read {path}: {reason}. Check the path and the file.") from None


def decode(content: bytes, source: object, encoding: str | None = None) -> tuple[str, str]:
    """The text in `content`, and the name of its encoding."""
    if suffix_of(Path(str(source))) != ".json":  # a whole document is often one line
        _check_lines(content, source)
    try:
        found = encoding or chardet.detect(content, max_bytes=len(content) or 1)["encoding"]
        return content.decode(found or "ascii").removeprefix("\ufeff"), found or "ascii"
    except (UnicodeError, LookupError):
        raise FewaskError(
            f"{source} is not text in {encoding or 'any known encoding'}. "
            "Save it as UTF-8, or name its encoding with --encoding."
        ) from None


def _check_lines(content: bytes, source: object) -> None:
    """Hop to the last line end within the limit, so that a usual file costs a few steps."""
    start = 0
    while (reach := start + limits.LINE_BYTES + 1) <= len(content):
        end = max(content.rfind(mark, start, reach) for mark in (b"\n", b"\r"))
        if end < 0:
            line = content.count(b"\n", 0, start) + 1
            raise FewaskError(f"{source}, line {line:,} is past the limit of {limits.LINE_BYTES:,} bytes. Split it.")
        start = end + 1


def encoding_notes(encoding: str) -> list[str]:
    """A note for an encoding that a file does not state itself, and that may so be a wrong guess."""
    return [] if encoding.lower().startswith(("utf", "ascii")) else [f"Read as {encoding} (--encoding changes that)."]


def read_text(path: Path, encoding: str | None = None) -> str:
    """A file's text, with every line ending as a line feed."""
    text = decode(read_bytes(path), path, encoding)[0]
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def read_utf8(path: Path, encoding: str | None) -> tuple[bytes, str]:
    """A file's text in UTF-8 with no byte-order mark, as Arrow takes it, and the name of the file's own encoding."""
    content = read_bytes(path)
    text, found = decode(content, path, encoding)
    already = codecs.lookup(found).name in ("ascii", "utf-8") and not content.startswith(codecs.BOM_UTF8)
    return content if already else text.encode(), found


def shown(value: object) -> str:
    """A value as an error message quotes it: short, and on one line."""
    text = str(value)
    return repr(text if len(text) <= 60 else f"{text[:57]}...")
