"""The largest input that fewask takes. Each is above real use, and input past it is refused at once."""

from fewask.core.errors import FewaskError

LABELS = 50_000
LABEL_NAME_CHARACTERS = 1_000
TAXONOMY_DEPTH = 64
TEXT_CHARACTERS = 2_000_000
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


def check_expansion(source: object, packed: int, unpacked: int) -> None:
    """Refuse a packed file that is, or has so far become, too large."""
    check_limit(
        f"Bytes in {source} once unpacked", unpacked, min(EXPANDED_BYTES, max(HARMLESS_BYTES, EXPANSION * packed))
    )


def check_limit(what: str, size: int, limit: int) -> None:
    """Refuse a size past its limit. `what` names the thing counted and where it is."""
    if size > limit:
        raise FewaskError(f"{what}: {size:,} is past the limit of {limit:,}. Shorten or split the input.")
