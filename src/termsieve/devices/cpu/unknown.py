"""What jieba makes of a run of chars that the dictionary left single: an HMM finds words in Han,
and a pattern finds words and numbers in ASCII. Ties go to the later state letter, as in jieba."""

from numpy import ndarray as Array

from termsieve.devices.cpu.jit import inner, u64
from termsieve.devices.cpu.trie import node_of
from termsieve.devices.text_format import (
    DIGIT,
    FORCE_SPLIT,
    HAN,
    POINT_MASK,
    ROOT,
    WORDLIKE,
    Lexicon,
)

_B, _E, _M, _S = range(4)
_DOT, _PERCENT = b".%"


@inner
def _viterbi(lexicon: Lexicon, codes: Array, start: int, stop: int, marks: Array) -> None:
    """Mark the words of a run of Han. Until the way back, `marks` holds each step's choices."""
    first, move, emit = lexicon.hmm_start, lexicon.hmm_move, lexicon.hmm_emit
    code = codes[u64(start)]
    b, e = first[_B] + emit[code, _B], first[_E] + emit[code, _E]
    m, s = first[_M] + emit[code, _M], first[_S] + emit[code, _S]
    for i in range(start + 1, stop):
        code = codes[u64(i)]
        eb, sb = e + move[_E, _B] + emit[code, _B], s + move[_S, _B] + emit[code, _B]
        be, me = b + move[_B, _E] + emit[code, _E], m + move[_M, _E] + emit[code, _E]
        bm, mm = b + move[_B, _M] + emit[code, _M], m + move[_M, _M] + emit[code, _M]
        es, ss = e + move[_E, _S] + emit[code, _S], s + move[_S, _S] + emit[code, _S]
        marks[u64(i)] = (sb >= eb) << _B | (me >= be) << _E | (mm >= bm) << _M | (ss >= es) << _S
        b, e, m, s = max(eb, sb), max(be, me), max(bm, mm), max(es, ss)
    state = _E + 2 * (s >= e)
    for i in range(stop - 1, start, -1):
        opens = (state == _B) | (state == _S)  # these follow E or S; the others follow B or M
        state = opens + 2 * (marks[u64(i)] >> state & 1)
        marks[u64(i)] = opens


@inner
def _split_forced(trie: Array, codes: Array, start: int, stop: int, marks: Array) -> None:
    for end in range(start + 1, stop + 1):
        if end == stop or marks[end]:
            if node_of(trie, codes, start, end) & FORCE_SPLIT:
                for k in range(start, end):
                    marks[k] = 1
            start = end


@inner
def _plain_end(chars: Array, i: int, stop: int) -> int:
    """The end of the ASCII token at `i`: a word or number such as 3.5%, or a run of signs."""
    kind = chars[u64(i)] & (WORDLIKE | HAN)
    while i < stop and chars[u64(i)] & (WORDLIKE | HAN) == kind:
        i += 1
    if kind and i + 1 < stop and chars[u64(i)] & POINT_MASK == _DOT and chars[u64(i + 1)] & DIGIT:
        i += 1
        while i < stop and chars[u64(i)] & DIGIT:
            i += 1
    if kind and i < stop and chars[u64(i)] & POINT_MASK == _PERCENT:
        i += 1
    return i


@inner
def regroup(
    lexicon: Lexicon,
    text: tuple[Array, Array],
    i: int,
    stop: int,
    marks: Array,
    tokens: tuple[Array, Array],
    n: int,
) -> int:
    """Add the tokens of the chars from `i` to `stop` after the first `n`, and count them all."""
    (chars, codes), (starts, slots) = text, tokens
    while i < stop:
        end = i + 1
        if chars[u64(i)] & HAN:
            while end < stop and chars[u64(end)] & HAN:
                end += 1
            _viterbi(lexicon, codes, i, end, marks)
            marks[u64(i)] = marks[u64(end)] = 1
            if lexicon.trie[0] & FORCE_SPLIT:
                _split_forced(lexicon.trie, codes, i, end, marks)
            for k in range(i, end):
                starts[u64(n)], slots[u64(n)] = k, (ROOT + codes[u64(k)]) * marks[u64(k + 1)]
                n += marks[u64(k)]
        else:
            starts[u64(n)], slots[u64(n)] = i, 0
            n, end = n + 1, _plain_end(chars, i, stop)
        i = end
    return n
