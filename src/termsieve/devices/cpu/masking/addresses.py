"""Where an e-mail address starts and stops."""

from numpy import ndarray as Array

from termsieve.devices.cpu.jit import loop
from termsieve.devices.cpu.masking.reading import (
    DOT,
    char_at,
    char_before,
    char_set,
    follows,
    is_among,
    is_digit,
    is_letter,
    word_table,
)

_IN_NAME, _IN_LABEL = char_set("._%+-'="), char_set("-_")
_USUAL_ENDINGS = word_table(".com .cn .net .org .edu .gov")


@loop
def address_at(stream: Array, at: int) -> tuple[int, int]:
    """The span of the address whose @ is at `at`. It stops at 0 if there is none.

    Han is no part of one, since no space sets it apart. With no name before it, only a domain with
    a usual ending counts: `@john.smith` is a mention.
    """
    stop = _end_of_domain(stream, char_at(stream, at)[1])
    start = at
    while stop:
        char, before = char_before(stream, start)
        if not (is_letter(char) or is_digit(char) or is_among(char, _IN_NAME)):
            break
        start = before
    return start, (stop if start < at or follows(stream, stop, _USUAL_ENDINGS) else 0)


@loop
def _end_of_domain(stream: Array, at: int) -> int:
    """After the last two or more letters that follow a dot, or 0."""
    stop = n_dots = size = n_letters = 0
    while True:
        char, at = char_at(stream, at)
        if char == DOT and size:
            n_dots, size, n_letters = n_dots + 1, 0, 0
        elif is_letter(char) or is_digit(char) or is_among(char, _IN_LABEL):
            size, n_letters = size + 1, n_letters + is_letter(char)
            if n_dots and size == n_letters >= 2:
                stop = at
        else:
            return stop
