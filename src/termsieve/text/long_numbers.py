"""Decides which groups of digits are a phone, card or ID number, and not a date, range or price.

A cue word before them, such as 电话, settles that they are, and a currency mark that they are not.
Otherwise their form decides. docs/commands.md lists the forms.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray as Array

from termsieve.backends.cpu.jit import inner, loop
from termsieve.core.texts import LONG_NUMBER
from termsieve.text.digit_groups import (
    BLANK,
    BRACKET,
    DASH,
    POINT,
    STROKE,
    Group,
    char_at,
    char_before,
    char_set,
    continues_figure,
    gap_at,
    group_at,
    is_among,
    is_digit,
    is_letter,
    is_year,
    passes_luhn,
    size_after,
    size_before,
    start_of_word,
    starts_date,
    starts_figure,
    word_table,
)
from termsieve.text.utf8 import HYPHEN, SPACE

# A *shape* has a hexadecimal digit for the size of each group.
_CARDS = np.array([0x4444, 0x4443, 0x44441, 0x44442, 0x44443, 0x44444])
_OTHER_CARDS = np.array([0x464, 0x465, 0x6D])
# A Chinese ID is a place, a birthday and four digits, of which the last may be an X.
_IDS = np.array([0x684, 0x683, 0x6444, 0x6443, 0x64224, 0x64223, 0x3384, 0x3383, 0x6C, 0x6B])
_MOST_DIGITS, _MOST_GROUPS, _ID_DIGITS = 20, 8, 18
_CUES = word_table(
    "电话 電話 传真 傳真 热线 熱線 致电 致電 拨打 撥打 手机号 手機號 卡号 卡號 账号 帐号 帳號 "
    "tel telephone phone fax call card"
)
_FILLER_WORDS, _FILLER_CHARS = word_table("number no is or"), char_set(" :.(+#/,、号號码碼是为為或")
_MOST_FILLERS = 12
_CURRENCY_BEFORE, _CURRENCY_AFTER = char_set("$¥￥€£￡"), char_set("元円€")
_NOT_YUAN = char_set("旦宵月")  # after 元, these make it a date
_PLUS, _X = b"+x"


class _Chain(NamedTuple):
    """Groups in a row, as far as they have been read."""

    start: int
    first: Group
    last: Group
    shape: int
    n_groups: int
    n_digits: int
    first_gap: int
    gaps: int
    shortest: int  # size, of the groups after the first
    least: int  # value
    most: int
    zeros: int  # that every group ends in
    padded: bool  # some group is
    has_serial: bool  # a group of four or more digits that is no year


@inner
def end_of_number(stream: Array, start: int) -> int:
    """The end of the longest number whose first digit is at `start`, or 0."""
    first = group_at(stream, start)
    if starts_date(stream, start):
        return 0
    stop = first.stop if first.size >= LONG_NUMBER else 0
    chain, gap, n_digits = _chain_of(start, first), 0, first.size
    while chain.n_groups < _MOST_GROUPS:
        before, (gap, at) = gap, gap_at(stream, chain.last.stop)
        if not gap or (before and not _may_follow(stream, chain, before, gap)):
            break
        group = group_at(stream, at)
        if chain.n_digits + group.size > _MOST_DIGITS:
            break
        if gap == BLANK and starts_date(stream, at):
            break
        if gap == BLANK and stop and starts_figure(stream, group.stop):
            break
        chain = _extended(chain, gap, group)
        if chain.n_digits >= LONG_NUMBER and _is_number(stream, chain):
            stop, n_digits = group.stop, chain.n_digits
    stop = _end_of_suffix(stream, stop, n_digits) if stop else 0
    if not stop or stop == start + first.size:  # ASCII digits in a row need no masking
        return 0
    return 0 if _is_price(stream, start, stop) and not _follows_cue(stream, start) else stop


@inner
def _chain_of(start: int, first: Group) -> _Chain:
    size, value, serial = first.size, first.value, first.size >= 4 and not is_year(first)
    padded = first.padded and size != 4  # 0930 may be a time
    shape, zeros = min(size, 15), first.zeros
    return _Chain(
        start, first, first, shape, 1, size, 0, 0, 99, value, value, zeros, padded, serial
    )


@inner
def _extended(chain: _Chain, gap: int, group: Group) -> _Chain:
    return _Chain(
        chain.start,
        chain.first,
        group,
        chain.shape << 4 | min(group.size, 15),
        chain.n_groups + 1,
        chain.n_digits + group.size,
        chain.first_gap or gap,
        chain.gaps | gap,
        min(chain.shortest, group.size),
        min(chain.least, group.value),
        max(chain.most, group.value),
        min(chain.zeros, group.zeros),
        chain.padded or group.padded,
        chain.has_serial or (group.size >= 4 and not is_year(group)),
    )


@inner
def _may_follow(stream: Array, chain: _Chain, before: int, gap: int) -> bool:
    """Points among other gaps are decimal points, except after a country or area code."""
    if (before == POINT) == (gap == POINT):
        return True
    return gap == POINT and chain.n_groups == 2 and (before == BRACKET or _has_plus(stream, chain))


@inner
def _has_plus(stream: Array, chain: _Chain) -> bool:
    return char_before(stream, chain.start)[0] == _PLUS


@loop
def _end_of_suffix(stream: Array, stop: int, n_digits: int) -> int:
    """After an ID's final X, or after further groups with hyphens, such as an extension."""
    if n_digits == _ID_DIGITS - 1:
        char, after = char_at(stream, stop)
        if char in (SPACE, HYPHEN):
            char, after = char_at(stream, after)
        if char | 0x20 == _X:
            beyond = char_at(stream, after)[0]
            return stop if is_letter(beyond) or is_digit(beyond) else after
    while True:
        char, after = char_at(stream, stop)
        if char != HYPHEN or not is_digit(char_at(stream, after)[0]) or starts_date(stream, after):
            return stop
        stop = group_at(stream, after).stop


@loop
def _is_number(stream: Array, chain: _Chain) -> bool:
    if chain.gaps & POINT and chain.last.size + chain.first.size == chain.n_digits:
        return False
    if chain.shape == 0x44444 and size_after(stream, chain.last.stop) == 4:
        return False  # the fifth group may start another card
    if _fits_cue(chain) and _follows_cue(stream, chain.start):
        return True
    if _is_round(chain):
        return False
    if chain.gaps & STROKE:
        return chain.shape == 0x344 and _is_mobile(stream, chain)
    if _is_card_or_id(stream, chain) or _is_mobile(stream, chain):
        return True
    may_be_rest = chain.first.size <= 2 or chain.first_gap == BLANK or chain.n_digits <= 8
    if may_be_rest and continues_figure(stream, chain.start):
        return False
    return (
        _is_international(stream, chain)
        or _has_area_code(chain)
        or _has_ten_digits(stream, chain)
        or _is_local(chain)
        or _is_serial(chain)
    )


@inner
def _fits_cue(chain: _Chain) -> bool:
    """Whether it has the size of a card or phone number. 9-12 14-18 and 05-01-2024 do not."""
    if chain.n_digits <= 8 and chain.n_groups >= 3 and chain.first.size <= 2:
        return False
    return is_among(chain.shape, _CARDS) or not _is_too_long(chain, chain.n_digits)


@loop
def _follows_cue(stream: Array, at: int) -> bool:
    """Fillers may come between, as may the earlier numbers of a list, masked by now."""
    for _ in range(_MOST_FILLERS + 1):
        if start_of_word(stream, at, _CUES) >= 0:
            return True
        n_digits, (char, before) = 0, char_before(stream, at)
        if is_among(char, _FILLER_CHARS):
            at = before
        elif is_digit(char):
            while is_digit(char):
                n_digits, at, (char, before) = n_digits + 1, before, char_before(stream, before)
            if n_digits < LONG_NUMBER:
                return False
        else:
            at = start_of_word(stream, at, _FILLER_WORDS)
            if at < 0:
                return False
    return False


@inner
def _is_price(stream: Array, start: int, stop: int) -> bool:
    char, after = char_at(stream, stop)
    if is_among(char, _CURRENCY_AFTER) and not is_among(char_at(stream, after)[0], _NOT_YUAN):
        return True
    return is_among(char_before(stream, start)[0], _CURRENCY_BEFORE)


@inner
def _is_spaced(chain: _Chain) -> bool:
    """Whether spaces part the groups, as in a row of figures."""
    return chain.gaps & (BLANK | BRACKET) == BLANK


@inner
def _is_round(chain: _Chain) -> bool:
    """All hundreds, or in a row all tens. Service numbers start with 400."""
    in_tens = _is_spaced(chain) and not (chain.first.value == 400 and chain.n_digits == 10)
    return not chain.padded and chain.zeros >= (1 if in_tens else 2)


@loop
def _n_like_neighbours(stream: Array, chain: _Chain) -> int:
    """On how many sides a row goes on with a figure of the same size."""
    if not _is_spaced(chain):
        return 0
    before = size_before(stream, chain.start) == chain.first.size
    return int(before) + int(size_after(stream, chain.last.stop) == chain.last.size)


@inner
def _is_card_or_id(stream: Array, chain: _Chain) -> bool:
    if is_among(chain.shape, _IDS):
        return True
    if is_among(chain.shape, _OTHER_CARDS):
        return _n_like_neighbours(stream, chain) == 0
    if not is_among(chain.shape, _CARDS):
        return False
    if chain.padded:
        return True
    issued = 2200 <= chain.first.value < 7000  # as the card networks' first digits are
    starts_row = not _is_spaced(chain) or size_before(stream, chain.start) != 4
    if issued and starts_row and passes_luhn(stream, chain.start, chain.last.stop):
        return True
    alike = 4 * chain.most <= (5 if issued else 16) * chain.least
    return not alike and _n_like_neighbours(stream, chain) == 0


@inner
def _is_mobile(stream: Array, chain: _Chain) -> bool:
    """Eleven digits from 13 to 19."""
    if chain.n_digits != 11 or min(chain.first.size, chain.shortest) < 3:
        return False
    head = chain.first.value
    while head >= 100:
        head //= 10
    if chain.first.padded or not 13 <= head <= 19 or chain.shape in (0x56, 0x65):
        return False
    return _n_like_neighbours(stream, chain) <= (chain.shape == 0x344)


@inner
def _is_international(stream: Array, chain: _Chain) -> bool:
    """After + or 00, or after 86 alone."""
    first, n_digits = chain.first, chain.n_digits
    if first.padded and 3 <= first.size <= 5 and 0 < first.value < 10 ** (first.size - 2):
        n_digits -= 2
    elif not _has_plus(stream, chain):
        return first.value == 86 and 12 <= n_digits <= 14 and chain.last.size >= 4
    return n_digits >= 10 and not _is_too_long(chain, n_digits)


@inner
def _is_too_long(chain: _Chain, n_digits: int) -> bool:
    """For a phone number: it has over 15 digits, or was complete before the last group."""
    before = n_digits - chain.last.size
    return n_digits > 15 or before >= 13 or (before >= 11 and chain.shape >> 4 & 15 >= 4)


@inner
def _has_area_code(chain: _Chain) -> bool:
    """One that starts with 0, as in 010-12345678 and (02) 1234 5678."""
    least_size = 2 if chain.first_gap & (DASH | BRACKET) else 3
    if not (chain.first.padded and least_size <= chain.first.size <= 5):
        return False
    return max(9, chain.first.size + 6) <= chain.n_digits <= 12 and chain.shortest >= 3


@inner
def _has_ten_digits(stream: Array, chain: _Chain) -> bool:
    """North American, French and China's service numbers; or eight digits after (852)."""
    first, shape = chain.first.value, chain.shape
    draw = chain.last.value == chain.most <= 36  # a lottery's numbers, in order
    return (
        shape == 0x334
        or (shape == 0x1334 and first == 1)
        or (shape == 0x343 and first in (400, 800))
        or (shape == 0x433 and first // 10 in (400, 800))
        or (shape == 0x22222 and chain.first.padded and chain.gaps == chain.first_gap and not draw)
        or (shape == 0x344 and chain.first_gap == BRACKET)
    ) and _n_like_neighbours(stream, chain) == 0


@inner
def _is_local(chain: _Chain) -> bool:
    """Seven or eight digits with a hyphen, which no range could be."""
    first, last = chain.first, chain.last
    if chain.shape not in (0x34, 0x44) or chain.gaps != DASH or first.padded or is_year(first):
        return False
    return last.padded or (last.value < first.value and not chain.zeros)


@inner
def _is_serial(chain: _Chain) -> bool:
    """Any other nine digits or more that hyphens join."""
    if chain.gaps != DASH or chain.n_digits < 9:
        return False
    if chain.n_groups == 2:
        return max(chain.first.size, chain.last.size) >= LONG_NUMBER
    return chain.has_serial or chain.shape == 0x324
