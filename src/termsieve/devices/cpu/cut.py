"""jieba's segmentation: the likeliest path through the dictionary, then an HMM on what is left.

To match jieba to the last token, sums are float64 and in its order, and ties go its way: to the
longer word, and to the later state letter.

For speed, each step is a pass over a window of text, free of branches that depend on the text.
Look-ups at different positions are then independent, and their cache misses overlap.
"""

import numpy as np
from numpy import ndarray as Array

from termsieve.devices.cpu.jit import i64, inner, loop, u64
from termsieve.devices.cpu.jit.simd import prefetch
from termsieve.devices.text_format import (
    BASE_SHIFT,
    DIGIT,
    FORCE_SPLIT,
    HAN,
    LABEL_MASK,
    NO_WORD,
    POINT_MASK,
    ROOT,
    UNSEEN,
    WEIGHT_MASK,
    WEIGHT_SHIFT,
    WORDLIKE,
    Lexicon,
)

_WINDOW = 384  # chars whose scratch stays in the first cache levels
_B, _E, _M, _S = range(4)
_DOT, _PERCENT = b".%"

SCRATCH_ROWS = 6


@inner
def _weight(node: int) -> int:
    return node >> WEIGHT_SHIFT & WEIGHT_MASK


@inner
def _child(trie: Array, base: int, code: int) -> tuple[int, int]:
    """The slot that a code leads to, and the node there, or 0 if it is another parent's."""
    slot = base + code
    node = trie[u64(slot)]
    return slot, node & -i64(node & LABEL_MASK == code)


@inner
def _word(trie: Array, codes: Array, start: int, stop: int) -> int:
    node = trie[u64(ROOT + codes[u64(start)])]
    while node and start + 1 < stop:
        start += 1
        node = _child(trie, node >> BASE_SHIFT, codes[u64(start)])[1]
    return node


@inner
def _match(trie: Array, codes: Array, nodes: Array, scratch: Array) -> None:
    """At each position, find the words of one and two chars, and the length of the longest."""
    single, double, longest = scratch[0], scratch[1], scratch[2]
    live, live_base = scratch[3], scratch[4]
    for i in range(len(codes) - 1):
        prefetch(trie, (trie[ROOT + codes[i]] >> BASE_SHIFT) + codes[i + 1])
    n_live = 0
    for i in range(len(codes) - 1):
        first = trie[ROOT + codes[i]]
        nodes[i], second = _child(trie, first >> BASE_SHIFT, codes[i + 1])
        single[i] = _weight(first) | UNSEEN * (_weight(first | second) == NO_WORD)
        double[i] = _weight(second)
        longest[i] = 0
        live[u64(n_live)], live_base[u64(n_live)] = i, second >> BASE_SHIFT
        n_live += second >> BASE_SHIFT != 0
    depth = 2
    while n_live:
        n_parents, n_live = n_live, 0
        for k in range(n_parents):
            prefetch(trie, live_base[k] + codes[u64(live[k] + depth)])
        for k in range(n_parents):
            at = live[k]
            node = _child(trie, i64(live_base[k]), codes[u64(at + depth)])[1]
            longest[at] = max(i64(longest[at]), (depth + 1) * (_weight(node) != NO_WORD))
            live[u64(n_live)], live_base[u64(n_live)] = at, node >> BASE_SHIFT
            n_live += node >> BASE_SHIFT != 0
        depth += 1


@inner
def _choose(lexicon: Lexicon, codes: Array, nodes: Array, scratch: Array, route: Array) -> None:
    """From right to left, pick the word at each position that starts the likeliest path."""
    trie, log_probs = lexicon.trie, lexicon.log_probs
    single, double, longest, sizes = scratch[0], scratch[1], scratch[2], scratch[5]
    last = len(codes) - 1
    sizes[last], nodes[last] = 1, ROOT
    route[last] = after_one = after_two = 0.0
    for back in range(last):
        i = u64(last - 1 - back)
        one = log_probs[single[i]] + after_one
        two = log_probs[double[i]] + after_two
        best = max(one, two)
        size = 1 + (two >= one)
        slot = ROOT + codes[i]
        slot += (size - 1) * (nodes[i] - slot)
        if longest[i]:
            if single[i] == UNSEEN:
                best = -np.inf
            node = trie[nodes[i]]
            for depth in range(2, longest[i]):
                deeper = (node >> BASE_SHIFT) + codes[i + u64(depth)]
                node = trie[u64(deeper)]
                path = log_probs[_weight(node)] + route[i + u64(depth + 1)]
                if path >= best:
                    best, size, slot = path, depth + 1, deeper
        sizes[i], nodes[i] = size, slot
        after_two, after_one = after_one, min(best, 0.0)
        route[i] = after_one


@inner
def _viterbi(lexicon: Lexicon, codes: Array, start: int, stop: int, starts: Array) -> None:
    """Mark the words of a run of Han. Until the way back, `starts` holds each step's choices."""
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
        starts[u64(i)] = (sb >= eb) << _B | (me >= be) << _E | (mm >= bm) << _M | (ss >= es) << _S
        b, e, m, s = max(eb, sb), max(be, me), max(bm, mm), max(es, ss)
    state = _E + 2 * (s >= e)
    for i in range(stop - 1, start, -1):
        opens = (state == _B) | (state == _S)  # these follow E or S; the others follow B or M
        state = opens + 2 * (starts[u64(i)] >> state & 1)
        starts[u64(i)] = opens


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
def _regroup(
    lexicon: Lexicon, chars: Array, codes: Array, i: int, stop: int, starts: Array, nodes: Array
) -> None:
    """Join up a run of single chars, unless the dictionary knew it as a word and turned it down."""
    if _weight(_word(lexicon.trie, codes, i, stop)) != NO_WORD:
        return
    while i < stop:
        end = i + 1
        if chars[u64(i)] & HAN:
            while end < stop and chars[u64(end)] & HAN:
                end += 1
            _viterbi(lexicon, codes, i, end, starts)
            for k in range(i, end - 1):
                nodes[u64(k)] *= starts[u64(k + 1)]
            if lexicon.trie[0] & FORCE_SPLIT:
                _split_forced(lexicon.trie, codes, i, end, starts)
        else:
            end = _plain_end(chars, i, stop)
            nodes[u64(i)] = 0
            for k in range(i + 1, end):
                starts[u64(k)] = 0
        i = end


@inner
def _split_forced(trie: Array, codes: Array, start: int, stop: int, starts: Array) -> None:
    for end in range(start + 1, stop + 1):
        if end == stop or starts[end]:
            if _word(trie, codes, start, end) & FORCE_SPLIT:
                for k in range(start, end):
                    starts[k] = 1
            start = end


@inner
def _follow(codes: Array, starts: Array, scratch: Array) -> int:
    """Mark the words on the path. List the runs of single chars, and return how many there are."""
    run_end, run_size, sizes = scratch[3], scratch[4], scratch[5]
    for k in range(len(codes)):
        starts[k] = 0
    i = n_runs = run = 0
    while i < len(codes):
        starts[u64(i)] = 1
        size = sizes[u64(i)]
        alone = (size == 1) & (codes[u64(i)] != 0)
        run_end[u64(n_runs)], run_size[u64(n_runs)] = i, run
        n_runs += (run > 1) & ~alone
        run = (run + 1) * alone
        i += size
    return n_runs


@loop
def cut(
    lexicon: Lexicon,
    chars: Array,
    codes: Array,
    starts: Array,
    nodes: Array,
    scratch: Array,
    route: Array,
) -> None:
    """Set `starts` to 1 where a token starts, and there `nodes` to its trie slot, if it is known.

    The last code must be 0. `route`, and each of the SCRATCH_ROWS rows of `scratch`, is as long
    as the text.
    """
    low = 0
    while low < len(codes):
        high = min(low + _WINDOW, len(codes))
        while codes[high - 1]:
            high += 1
        _match(lexicon.trie, codes[low:high], nodes[low:high], scratch)
        _choose(lexicon, codes[low:high], nodes[low:high], scratch, route)
        for run in range(_follow(codes[low:high], starts[low:high], scratch)):
            stop = low + scratch[3, run]
            _regroup(lexicon, chars, codes, stop - scratch[4, run], stop, starts, nodes)
        low = high
