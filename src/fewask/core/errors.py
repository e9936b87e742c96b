"""The errors that a user can mend."""

import difflib
from collections.abc import Iterable


class FewaskError(ValueError):
    """Bad input. The message names the cause, the place and the mend."""


class ContradictionError(FewaskError):
    """An answer cannot be true together with an earlier one by the same person."""


def unknown_name(kind: str, name: object, choices: Iterable[str]) -> FewaskError:
    """The error for a name that is not among `choices`, with the likeliest mend."""
    folded = {choice.casefold(): choice for choice in choices}
    if close := difflib.get_close_matches(str(name).casefold(), folded, n=1):
        return FewaskError(f"Unknown {kind} {name!r}. Did you mean {folded[close[0]]!r}?")
    shown = ", ".join(list(folded.values())[:40]) + (f" and {len(folded) - 40:,} more" if len(folded) > 40 else "")
    return FewaskError(f"Unknown {kind} {name!r}. Choose from: {shown}.")
