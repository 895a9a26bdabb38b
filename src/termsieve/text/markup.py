"""Copies texts into a stream without their HTML tags, entities and links, for both devices.

Plain text is copied 32 bytes at a time; only a byte that could start markup is examined.
Only the names of HTML count as tags, so that `<IBM>` and `a<b and c>d` stay as they are.
"""

from html.entities import name2codepoint
from string import ascii_letters, digits

import numpy as np
from numpy import ndarray as Array

from termsieve.backends.cpu.jit import i64, inner, loop
from termsieve.backends.cpu.jit.simd import SCAN_BYTES, copy_and_find
from termsieve.core import memory
from termsieve.core.texts import END_BYTE, MAX_POINT, Texts
from termsieve.text.utf8 import AMP, AT, DOT, HASH, LT, SLASH, SPACE, find_all, write_point

# For `strip`, beside False and True: in name@www.example.com there is then no link.
SPARING_ADDRESSES = 2

_TAG_NAMES = """
a abbr address area article aside audio b base big blockquote body br button canvas caption center
cite code col colgroup dd del details div dl dt em embed fieldset figcaption figure font footer form
frame h1 h2 h3 h4 h5 h6 head header hr html i iframe img input ins label legend li link main map
mark marquee meta nav nobr noscript object ol option p param pre q s script section select small
source span strike strong style sub summary sup svg table tbody td textarea tfoot th thead time
title tr tt u ul video wbr
"""
TAGS = _TAG_NAMES.split()
ENTITIES = {**name2codepoint, "apos": ord("'")}

# A name of up to ten letters and digits is looked up as one number, six bits a character.
_ALPHABET = digits + ascii_letters
_MAX_NAME = 10


def _packed_name(name: str) -> int:
    return sum((_ALPHABET.index(letter) + 1) << 6 * k for k, letter in enumerate(name))


def _bytes(text: str) -> Array:
    return np.array(list(text.encode()), np.uint8)


_SIXBIT = np.array([_ALPHABET.find(chr(byte)) + 1 for byte in range(256)], np.uint8)
_LOWER = np.array(list(bytes(range(256)).lower()), np.uint8)
_IN_LINK = np.array([32 < byte < 127 and chr(byte) not in "<>\"'()," for byte in range(256)])
_TAGS = np.array(sorted(map(_packed_name, TAGS)))
_ENTITY_NAMES = np.array(sorted(map(_packed_name, ENTITIES)))
_ENTITY_POINTS = np.array([ENTITIES[name] for name in sorted(ENTITIES, key=_packed_name)])
_SCRIPT, _STYLE = _packed_name("script"), _packed_name("style")
_HTTP, _HTTPS, _WWW, _NBSP = _bytes("http://"), _bytes("https://"), _bytes("www."), _bytes("&nbsp")
_COMMENT, _END_COMMENT = _bytes("<!--"), _bytes("-->")
_END_SCRIPT, _END_STYLE = _bytes("</script>"), _bytes("</style>")
_GT, _COLON, _SEMICOLON, _EQUALS, _BANG, _QUERY, _X = b">:;=!?x"
_WIDE_AT = _bytes("＠")
_STARTERS = LT, AMP, DOT, _COLON, END_BYTE


def stream_of(texts: Texts) -> tuple[Array, Array]:
    """The texts as a new stream, and where each ends in it."""
    stream, ends = memory.empty(texts.stream_size, np.uint8), np.empty(texts.n_texts, np.int64)
    stream = stream[: write_stream(texts.data, texts.offsets, True, stream)]
    find_all(stream, END_BYTE, ends)
    return stream, ends


@loop
def write_stream(data: Array, offsets: Array, strip: int, out: Array) -> int:
    """Copy texts into `out` as a stream, and return its size. No text ever grows."""
    n, last = 0, offsets[len(offsets) - 1]
    for text in range(len(offsets) - 1):
        start, stop = offsets[text], offsets[text + 1]
        i = plain = start  # since `plain`, the bytes have been copied as they are
        unclosed = 0
        while i < stop:
            if i + SCAN_BYTES <= last:
                copied = min(copy_and_find(data, i, out, n, _STARTERS), stop - i)
                i += copied
                n += copied
                if copied == SCAN_BYTES or i == stop:
                    continue
            byte = data[i]
            point, back, end = SPACE, 0, 0
            if byte == END_BYTE:
                end = i + 1
            elif strip and byte == AMP:
                point, end = read_entity(data, i, stop)
            elif strip and byte == LT:
                end, unclosed = _markup(data, i, stop, unclosed)
            elif strip and byte in (DOT, _COLON):
                back, end = _link(data, i, start, plain, stop, strip)
            if end:
                n = write_point(point, out, n - back)
                i = plain = end
            else:
                out[n] = byte
                i += 1
                n += 1
        out[n] = END_BYTE
        n += 1
    return n


@inner
def _markup(data: Array, at: int, stop: int, unclosed: int) -> tuple[int, int]:
    """The end of the tag, comment, script or style sheet at `at`, or 0.

    `unclosed` has a bit for each closer that this text lacks, so that none is sought twice.
    """
    if _matches(data, at, stop, _COMMENT):
        end, inside, closer, bit = 0, at + len(_COMMENT), _END_COMMENT, 1
    else:
        name, end = _tag(data, at, stop)
        if name not in (_SCRIPT, _STYLE):
            return end, unclosed
        inside = end
        closer, bit = (_END_SCRIPT, 2) if name == _SCRIPT else (_END_STYLE, 4)
    if not unclosed & bit:
        for k in range(inside, stop):
            if _matches(data, k, stop, closer):
                return k + len(closer), unclosed
    return end, unclosed | bit


@inner
def _tag(data: Array, at: int, stop: int) -> tuple[int, int]:
    """The name of the opening tag at `at` (0 for others), and its end (0 if it is no tag)."""
    second = data[at + 1] if at + 1 < stop else np.uint8(0)
    declares = second in (_BANG, _QUERY)
    name, after = _read_name(data, at + 1 + (declares or second == SLASH), stop, True)
    if name == 0 or not (declares or _index_of(_TAGS, name) >= 0):
        return 0, 0
    end, assigns, blank = after, False, True
    while end < stop and data[end] != LT and data[end] != _GT:
        assigns |= data[end] == _EQUALS
        blank &= data[end] <= SPACE or data[end] == SLASH
        end += 1
    closed = end < stop and data[end] == _GT
    if closed and (declares or blank or (assigns and data[after] <= SPACE)):
        return (0 if declares or second == SLASH else name), end + 1
    return 0, 0


@inner
def _link(data: Array, at: int, start: int, plain: int, stop: int, strip: int) -> tuple[int, int]:
    """How much of the link whose first `.` or `:` is at `at` lies before it, and its end."""
    if at - 3 >= plain and _matches(data, at - 3, stop, _WWW):
        joined = at - 3 > start and _SIXBIT[data[at - 4]] != 0
        if strip == SPARING_ADDRESSES and at - 3 > start:
            joined |= data[at - 4] == AT or _matches(data, max(at - 6, start), stop, _WIDE_AT)
        back = 3 if not joined and at + 1 < stop and _SIXBIT[data[at + 1]] else 0
    elif at - 4 >= plain and _matches(data, at - 4, stop, _HTTP):
        back = 4
    else:
        back = 5 if at - 5 >= plain and _matches(data, at - 5, stop, _HTTPS) else 0
    if back == 0:
        return 0, 0
    while at < stop and _IN_LINK[data[at]]:
        at += 1
    return back, at


@inner
def read_entity(data: Array, at: int, stop: int) -> tuple[int, int]:
    """The code point of the entity at `at`, and its end; the end is 0 if there is none."""
    if at + 2 < stop and data[at + 1] == HASH:
        radix = 16 if _LOWER[data[at + 2]] == _X else 10
        first = end = at + 2 + (radix == 16)
        point = 0
        while end < min(stop, first + 7) and 0 < _SIXBIT[_LOWER[data[end]]] <= radix:
            point = point * radix + _SIXBIT[_LOWER[data[end]]] - 1
            end += 1
        if first < end < stop and data[end] == _SEMICOLON:
            return (SPACE if point > MAX_POINT or point >> 11 == 0x1B else point), end + 1
        return 0, 0
    name, end = _read_name(data, at + 1, stop, False)
    index = _index_of(_ENTITY_NAMES, name)
    if index >= 0 and end < stop and data[end] == _SEMICOLON:
        return _ENTITY_POINTS[index], end + 1
    return SPACE, (at + len(_NBSP) if _matches(data, at, stop, _NBSP) else 0)


@inner
def _read_name(data: Array, at: int, stop: int, fold: bool) -> tuple[int, int]:
    name = size = 0
    while at + size < stop and size < _MAX_NAME and _SIXBIT[data[at + size]]:
        byte = data[at + size]
        name |= i64(_SIXBIT[_LOWER[byte] if fold else byte]) << 6 * size
        size += 1
    return name, at + size


@inner
def _index_of(names: Array, name: int) -> int:
    low, high = 0, len(names) - 1
    while low < high:
        middle = (low + high) >> 1
        if names[middle] < name:
            low = middle + 1
        else:
            high = middle
    return low if names[low] == name else -1


@inner
def _matches(data: Array, at: int, stop: int, word: Array) -> bool:
    k = 0
    while k < len(word) and at + k < stop and _LOWER[data[at + k]] == word[k]:
        k += 1
    return k == len(word)
