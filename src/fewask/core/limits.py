"""The largest input that fewask takes. Each is above real use, and input past it is refused at once."""

from fewask.core.errors import FewaskError

LABELS = 50_000
LABEL_NAME_CHARACTERS = 1_000
TAXONOMY_DEPTH = 64
TEXT_CHARACTERS = 2_000_000
LABEL_CELLS = 250_000_000
"""Rows times labels, in a labelled file that is read whole."""
IMAGE_PIXELS = 150_000_000
LINE_BYTES = 64_000_000
EXPANDED_BYTES = 4_000_000_000
EXPANSION = 1_000
"""How many times its own size a packed file may become, once that is more than `HARMLESS_BYTES`."""
HARMLESS_BYTES = 256_000_000

LARGE_BYTES = 1 << 27
"""No limit: from this size on, a pool is read from the disk as it is needed, and not held in memory."""
LARGE_ENCODED_ITEMS = 200_000
"""The same for texts and images, whose vectors are larger than what the project stores of them."""


def check_expansion(source: object, packed: int, unpacked: int, whole: bool = True) -> None:
    """Refuse a packed file that is, or has so far become, too large. whole: it is to be held in memory at once."""
    most = max(HARMLESS_BYTES, EXPANSION * packed)
    check_limit(f"Bytes in {source} once unpacked", unpacked, min(EXPANDED_BYTES, most) if whole else most)


def check_label_cells(rows: int, labels: int) -> None:
    """Refuse a label matrix before it is made. A file that lists only the yeses is far smaller than its matrix."""
    check_limit(f"Label cells ({rows:,} rows times {labels:,} labels)", rows * labels, LABEL_CELLS)


def check_limit(what: str, size: int, limit: int) -> None:
    """Refuse a size past its limit. `what` names the thing counted and where it is."""
    if size > limit:
        raise FewaskError(f"{what}: {size:,} is past the limit of {limit:,}. Shorten or split the input.")
