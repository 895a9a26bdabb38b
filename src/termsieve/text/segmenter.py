"""jieba's segmentation on the CPU. kernels/cut.cu is the same on the GPU.

`cut` finds the likeliest path through the dictionary. Where that leaves a run of single chars, an
HMM finds words in Han, and a pattern finds words and numbers in ASCII.

To match jieba to the last token, sums are float64 and in its order. Ties go to the longer word,
and in the HMM to the later state letter.

For speed, each step is a pass over a window of text, with few branches that depend on the text.
Look-ups at different positions are then independent, and their cache misses overlap.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray as Array

from termsieve.backends.cpu.jit import i64, inner, loop, u64
from termsieve.backends.cpu.jit.simd import prefetch
from termsieve.core.texts import (
    BASE_SHIFT,
    DIGIT,
    FORCE_SPLIT,
    HAN,
    NO_WORD,
    POINT_MASK,
    ROOT,
    UNSEEN,
    WORDLIKE,
    Lexicon,
)
from termsieve.text.trie import node_at, node_of, weight_of

_B, _E, _M, _S = range(4)
_DOT, _PERCENT = b".%"
_WINDOW = 384  # chars whose scratch stays in the first cache levels


class Scratch(NamedTuple):
    """By position in a window, which is as long as the text at worst."""

    ones: Array  # the log probability of the char as a word, and later of the path from there
    twos: Array  # that of the pair of chars
    slots: Array  # of the pair, and later of a longer word that was chosen
    sizes: Array  # of the longest word of over two chars, or 0; later of the chosen word
    live: Array  # a list of the walks that go on, each as base << 32 | position
    marks: Array

    @classmethod
    def for_chars(cls, n: int) -> "Scratch":
        kinds = np.float64, np.float64, np.uint32, np.uint32, np.int64, np.uint8
        return cls(*(np.empty(n, kind) for kind in kinds))


@loop
def cut(
    lexicon: Lexicon, chars: Array, codes: Array, scratch: Scratch, starts: Array, slots: Array
) -> int:
    """List where each token starts, and its trie slot or 0. Returns the number of tokens.

    The last code must be 0. Each char with that code is a token, whose slot is ROOT.
    """
    low = n = 0
    while low < len(codes):
        high = min(low + _WINDOW, len(codes))
        while codes[high - 1]:
            high += 1
        window = codes[low:high]
        text, tokens = (chars[low:high], window), (starts[n:], slots[n:])
        n_live, any_pair = _match_pairs(lexicon, window, scratch)
        if _match_longer(lexicon.trie, window, n_live, scratch) or any_pair:
            _best_path(lexicon, window, scratch)
            n_more = _list_path(lexicon, text, scratch, tokens)
        else:
            n_more = _list_blocks(lexicon, text, scratch, tokens)
        for k in range(n_more):
            tokens[0][k] += low
        low, n = high, n + n_more
    return n


@loop
def _match_pairs(lexicon: Lexicon, codes: Array, scratch: Scratch) -> tuple[int, bool]:
    """Look up each char and pair. Returns the number of live walks, and if any pair is a word."""
    trie, log_probs = lexicon.trie, lexicon.log_probs
    ones, twos, slots, sizes, live, _ = scratch
    for i in range(len(codes) - 1):
        first = trie[ROOT + codes[i]]
        slots[i] = slot = (first >> BASE_SHIFT) + codes[i + 1]
        prefetch(trie, slot)
        ones[i], sizes[i] = log_probs[weight_of(first)], 0
    n_live = found = 0
    for i in range(len(codes) - 1):
        node = node_at(trie, slots[i], codes[i + 1])
        twos[i], live[u64(n_live)] = log_probs[weight_of(node)], node >> BASE_SHIFT << 32 | i
        n_live += node >> BASE_SHIFT != 0
        found |= node
    return n_live, weight_of(found) != NO_WORD


@loop
def _match_longer(trie: Array, codes: Array, n_live: int, scratch: Scratch) -> bool:
    """Continue the live trie walks, and note the longest word of each. Returns if any has one."""
    sizes, live, size, found = scratch.sizes, scratch.live, 3, 0
    while n_live:
        n_parents, n_live, last_codes = n_live, 0, codes[size - 1 :]
        for k in range(n_parents):
            prefetch(trie, (live[k] >> 32) + last_codes[live[k] & 0xFFFFFFFF])
        for k in range(n_parents):
            at = live[k] & 0xFFFFFFFF
            node = node_at(trie, (live[k] >> 32) + last_codes[at], last_codes[at])
            sizes[at] = max(i64(sizes[at]), size * (weight_of(node) != NO_WORD))
            live[u64(n_live)] = node >> BASE_SHIFT << 32 | at
            n_live += node >> BASE_SHIFT != 0
            found |= node
        size += 1
    return weight_of(found) != NO_WORD


@loop
def _best_path(lexicon: Lexicon, codes: Array, scratch: Scratch) -> None:
    """From right to left, pick the word at each position that starts the likeliest path."""
    trie, log_probs = lexicon.trie, lexicon.log_probs
    route, twos, slots, sizes, _, _ = scratch
    last = len(codes) - 1
    sizes[last] = 1
    route[last] = after_one = after_two = 0.0
    for back in range(last):
        i = u64(last - 1 - back)
        one, two = route[i] + after_one, twos[i] + after_two
        best, size = max(one, two), 1 + (two >= one)
        if sizes[i]:
            node = trie[slots[i]]
            for depth in range(2, sizes[i]):
                slot = (node >> BASE_SHIFT) + codes[i + u64(depth)]
                node = trie[u64(slot)]
                path = log_probs[weight_of(node)] + route[i + u64(depth + 1)]
                slots[i] += (path >= best) * (slot - slots[i])
                best, size = max(best, path), depth + 1 if path >= best else size
        elif best == -np.inf:  # no word starts here
            best, size = log_probs[UNSEEN] + after_one, 1
        sizes[i] = size
        after_two, after_one = after_one, min(best, 0.0)
        route[i] = after_one


@loop
def _list_path(
    lexicon: Lexicon, text: tuple[Array, Array], scratch: Scratch, tokens: tuple[Array, Array]
) -> int:
    """List the words on the path, and return how many there are."""
    codes, i, n = text[1], i64(0), i64(0)
    while i < len(codes):
        i, n, run = _list_until_run(codes, scratch, i, tokens, n)
        # Single chars are joined up, unless the dictionary has them as a word and turned it down.
        if run and weight_of(node_of(lexicon.trie, codes, i - run, i)) == NO_WORD:
            n = _cut_unknown(lexicon, text, i - run, i, scratch.marks, tokens, n - run)
    return n


@loop
def _list_until_run(
    codes: Array, scratch: Scratch, i: int, tokens: tuple[Array, Array], n: int
) -> tuple[int, int, int]:
    """List words from `i` to the end of a run of single chars. Returns `i`, `n` and its length."""
    (starts, slots), run = tokens, 0
    while i < len(codes):
        size, code, of_word = scratch.sizes[u64(i)], codes[u64(i)], i64(scratch.slots[u64(i)])
        alone = (size == 1) & (code != 0)
        if (run > 1) & ~alone:
            break
        starts[u64(n)], slots[u64(n)] = i, ROOT + code if size == 1 else of_word
        i, n, run = i + size, n + 1, (run + 1) * alone
    return i, n, run


@loop
def _list_blocks(
    lexicon: Lexicon, text: tuple[Array, Array], scratch: Scratch, tokens: tuple[Array, Array]
) -> int:
    """`_list_path` where no word has two chars, as in most English: each block is one run."""
    codes, (starts, slots), ends = text[1], tokens, scratch.slots
    n_blocks = n = start = 0
    for i in range(len(codes)):
        ends[u64(n_blocks)] = i
        n_blocks += codes[i] == 0
    for end in ends[:n_blocks]:
        n = _cut_unknown(lexicon, text, start, i64(end), scratch.marks, tokens, n)
        starts[u64(n)], slots[u64(n)] = end, ROOT
        n, start = n + 1, end + 1
    return n


@inner
def _cut_unknown(
    lexicon: Lexicon,
    text: tuple[Array, Array],
    i: int,
    stop: int,
    marks: Array,
    tokens: tuple[Array, Array],
    n: int,
) -> int:
    """Cut the single chars from `i` to `stop` into tokens after the first `n`. Count them all."""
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
            n, end = n + 1, _end_of_ascii(chars, i, stop)
        i = end
    return n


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
def _end_of_ascii(chars: Array, i: int, stop: int) -> int:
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
