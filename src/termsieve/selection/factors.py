"""The factor that each weight gives a term. Where it differs by class, the largest is taken, so
that a document's weights never depend on its label."""

from termsieve.devices.formula import Cells, Function, Operations, Value
from termsieve.selection.scorers import chi, combines, evenness, ic, ig

IDFS: dict[str, Function] = {
    "smooth": lambda t, xp: xp.log((t.N + 1) / (t.df + 1)) + 1,
    "plus-one": lambda t, xp: t.idf,
    "plain": lambda t, xp: xp.log(t.N / t.df),
}


@combines("sum")
def gain_ratio(t: Cells, xp: Operations) -> Value:
    """`ig` over the entropy of the term's presence."""
    present, absent = t.df / t.N, (t.N - t.df) / t.N
    entropy = -(xp.xlog(present, present) + xp.xlog(absent, absent)) / xp.log(2.0)
    return xp.ratio(ig(t, xp), entropy)


def idf_by_likelihood_ratio(t: Cells, xp: Operations) -> Value:
    """idf, times the root of how strongly the term points to a class: log(tpr / fpr).

    Both rates are smoothed as if eight more documents had the term, shared out by class size, so
    a rare term cannot look decisive. The floor keeps a term that no class favours.
    """
    prior = 8 / t.N
    log_ratio = xp.log((t.tpr + prior) / (t.fpr + prior))
    return IDFS["smooth"](t, xp) * xp.sqrt(xp.maximum(log_ratio, 0.0) + 0.1)


FACTORS: dict[str, Function] = {
    "binary": lambda t, xp: 1.0,
    "tf": lambda t, xp: 1.0,
    "tfidf": IDFS["smooth"],
    "tfidf-lr": idf_by_likelihood_ratio,
    "tf-chi": lambda t, xp: t.idf * chi(t, xp),
    "tf-cv": evenness,
    "tf-ic": ic,
    "tf-ig": ig,
    "tf-gr": gain_ratio,
    "tf-rf": lambda t, xp: xp.log2(2 + t.A / xp.maximum(t.B, 1.0)),
    "tf-icf": lambda t, xp: xp.log2(1 + t.J / t.cf),
    "bm25": lambda t, xp: xp.log(1 + (t.N - t.df + 0.5) / (t.df + 0.5)),
}

TF_IGM = "tf-igm"  # no formula: it ranks the classes (see weighting.py)


def needs_labels(weight: str) -> bool:
    return weight not in ("binary", "tf", "tfidf", "bm25")
