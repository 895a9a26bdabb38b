"""The error that users are meant to read."""

from collections.abc import Collection, Iterable


class TermsieveError(ValueError):
    """A fault in the input or the settings. The message gives the cause and the remedy."""


def require_choice(option: str, value: object, choices: Collection[str]) -> None:
    """Refuse a value that is not one of `choices`, and list them."""
    if not isinstance(value, str) or value not in choices:
        raise TermsieveError(f"Unknown {option} {value!r}. Choose from: {', '.join(choices)}.")


def require_known(names: Iterable[str], known: Collection[str]) -> None:
    """Refuse the name of an option that is not `known`, and suggest one that is."""
    for name in names:
        if name not in known:
            from difflib import get_close_matches

            near = get_close_matches(name, known, 1)
            remedy = f"Did you mean {near[0]!r}?" if near else f"Choose from: {', '.join(known)}."
            if name in ("memory", "workers", "scheduler"):
                remedy = "In Python, set it with termsieve.resources."
            raise TermsieveError(f"There is no option {name!r} here. {remedy}")
