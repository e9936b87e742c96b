"""Progress bars for long work."""

from tqdm import tqdm


def progress_bar(total: float, what: str, unit: str = "items") -> tqdm:
    """A bar on standard error. It shows only on a terminal, and only once the work proves slow."""
    return tqdm(total=total, desc=what, unit=f" {unit}", delay=0.5, leave=False, disable=None)
