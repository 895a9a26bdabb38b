"""Any bytes through the compiled loops, built with every index checked."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
from examples import mixed_text
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from termsieve.backends.devices import get_device
from termsieve.core.matrices import offsets_of
from termsieve.core.texts import Texts
from termsieve.text.counting import KnownTerms, count_all
from termsieve.text.settings import TextSettings
from termsieve.text.tokens import exact_lexicon, with_spaces

ALL = "words+chars+bigrams"

_PARTS = (
    "138|1234|010|2024|５６７８|-| |.|+|(|X|@|a.cn|www.|tel|no|/|。|元|电话|&shy;|&#8203;|&|\u200b"
)
_maskable = st.lists(st.sampled_from(_PARTS.split("|")), max_size=20).map("".join)
_utf8 = (mixed_text | _maskable | st.text()).map(lambda text: text.encode(errors="surrogatepass"))
_cut_short = st.builds(lambda data, a, b: data[a : len(data) - b], _utf8, *[st.integers(0, 2)] * 2)
_any_bytes = st.lists(_cut_short | st.binary(max_size=6), max_size=4).map(b"".join)


@settings(
    max_examples=200,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
@given(st.lists(_any_bytes, min_size=1, max_size=5))
def feed(raw):
    cpu, sizes = get_device("cpu"), np.array([len(text) for text in raw])
    batches = [Texts(np.frombuffer(b"".join(raw), np.uint8), offsets_of(sizes))]
    for options in ({}, {"segmented": True}, {"stem": True, "simplify": True, "join_lines": True}):
        rules = TextSettings(features=ALL, **options)
        counts, vocabulary = count_all(batches, rules, cpu)
        assert counts.n_docs == len(raw)
        terms = vocabulary.spell(np.unique(counts.indices))
        terms.to_arrow().validate(full=True)
        known = KnownTerms(terms.take(terms.order()), rules, cpu).count(batches)
        assert known.data.sum() == counts.data.sum()
    pieces = (piece for batch in batches for piece in with_spaces(batch, exact_lexicon(None)))
    assert sum(piece.n_texts for piece in pieces) == len(raw)


def test_no_loop_leaves_its_arrays():
    env = {"NUMBA_BOUNDSCHECK": "1", "NUMBA_OPT": "1"}
    env["PYTHONPATH"] = os.pathsep.join([str(Path(__file__).parents[1]), *sys.path])
    subprocess.run([sys.executable, __file__], env=os.environ | env, check=True)


if __name__ == "__main__":
    feed()
