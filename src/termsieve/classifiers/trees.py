"""Decision trees, boosted or single. Libraries train them; predicting needs only our own loop."""

import json
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray as Array
from scipy import sparse

from termsieve.backends import rapids
from termsieve.backends.cpu.jit import i64, loop, u64
from termsieve.backends.devices import Device, current_card
from termsieve.backends.sparse import to_scipy
from termsieve.classifiers.base import Classifier, Problem, Scoring, both_sides, fit_estimator
from termsieve.core.archive import expect, expect_array, expect_indices, expect_rows
from termsieve.core.errors import TermsieveError
from termsieve.core.matrices import Csr, offsets_of
from termsieve.core.threads import thread_count, thread_map

ROUNDS = 100


class _Tree(NamedTuple):
    """One tree, by node, as the libraries have it. A leaf's children are negative."""

    inputs: np.ndarray
    thresholds: np.ndarray
    below: np.ndarray
    above: np.ndarray
    absent_below: np.ndarray
    votes: sparse.csr_array  # [node, output]


@dataclass(frozen=True)
class Forest(Classifier):
    """The nodes of all trees, end to end. A zero counts as absent, whether it is stored or not."""

    roots: np.ndarray  # int32, by tree
    inputs: np.ndarray  # int32, by node: the column that it looks at
    thresholds: np.ndarray  # float64, by node
    branches: np.ndarray  # int32 [node, (below, at or above, absent)]: later nodes; 0 for a leaf
    vote_starts: np.ndarray  # what each leaf adds to the scores, as CSR [node, output]
    outputs: np.ndarray
    amounts: np.ndarray
    n_outputs: int  # one for each class, or 1 for the second of two

    @classmethod
    def of(cls, trees: list[_Tree]) -> "Forest":
        sizes = np.array([len(tree.inputs) for tree in trees])
        roots = offsets_of(sizes)[:-1]
        *by_node, tree_votes = zip(*trees, strict=True)
        inputs, thresholds, below, above, absent_below = map(np.concatenate, by_node)
        branches = np.column_stack([below, above, np.where(absent_below, below, above)])
        branches, splits = branches + roots.repeat(sizes)[:, None], below >= 0
        votes = sparse.vstack(tree_votes, "csr")
        votes.data[splits.repeat(np.diff(votes.indptr))] = 0
        votes.eliminate_zeros()
        return cls(
            roots.astype(np.int32),
            (inputs * splits).astype(np.int32),
            thresholds.astype(np.float64),
            (branches * splits[:, None]).astype(np.int32),
            votes.indptr.astype(np.int64),
            votes.indices.astype(np.int32),
            votes.data.astype(np.float32),
            votes.shape[1],
        )

    def on(self, device: Device) -> Scoring:
        nodes = self.roots, self.inputs, self.thresholds, self.branches
        votes = self.vote_starts, self.outputs, self.amounts
        return lambda matrix: both_sides(
            sum_votes(matrix.moved(device.download), nodes, votes, self.n_outputs)
        )

    def check(self, n_inputs: int, n_classes: int) -> None:
        expect(type(self.n_outputs) is int and self.n_outputs > 0, "outputs")
        expect(max(2, self.n_outputs) == n_classes, "outputs")
        expect_rows(self.vote_starts, self.outputs, self.amounts, self.n_outputs, "votes")
        n_nodes = len(self.vote_starts) - 1
        expect_indices(self.roots, None, n_nodes, "roots")
        expect_indices(self.inputs, n_nodes, n_inputs, "inputs")
        expect_array(self.thresholds, np.float64, (n_nodes,), "thresholds")
        expect_array(self.branches, np.int32, (n_nodes, 3), "branches")
        # Branches only ever lead on, so every walk ends.
        onward = (self.branches > np.arange(n_nodes)[:, None]) & (self.branches < n_nodes)
        expect((onward.all(axis=1) | ~self.branches.any(axis=1)).all(), "branches")


def fit_boosted(problem: Problem) -> Forest:
    labels, seed = problem.labels, problem.options.seed
    # A leaf needs a fixed least weight, so with weights that sum to 1 no tree would split.
    weights = problem.doc_weights / min(problem.targets.row_weights.mean(), 1)
    booster = boost(
        problem.matrix, labels, problem.device, rounds=ROUNDS, seed=seed, weights=weights
    )
    model = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]
    n_outputs = max(model["tree_info"]) + 1
    trees = zip(model["trees"], model["tree_info"], strict=True)
    return Forest.of([_boosted_tree(tree, output, n_outputs) for tree, output in trees])


def _boosted_tree(tree: dict[str, Any], output: int, n_outputs: int) -> _Tree:
    values = np.array(tree["split_conditions"], np.float32)  # for a leaf, its vote
    n = len(values)
    votes = sparse.csr_array((values, np.full(n, output), np.arange(n + 1)), (n, n_outputs))
    names = "split_indices", "left_children", "right_children", "default_left"
    inputs, below, above, absent_below = (np.array(tree[name]) for name in names)
    return _Tree(inputs, values, below, above, absent_below, votes)


def fit_single(problem: Problem) -> Forest:
    """CART, grown in full. The scores are the classes' shares of the leaf."""
    from sklearn.tree import DecisionTreeClassifier

    tree = fit_estimator(DecisionTreeClassifier(), problem).tree_
    thresholds = np.nextafter(tree.threshold, np.inf)  # scikit-learn's test is <=, and ours is <
    branches = tree.children_left, tree.children_right, thresholds > 0
    shares = sparse.csr_array(tree.value[:, 0])
    return Forest.of([_Tree(tree.feature, thresholds, *branches, shares)])


BELOW, ABOVE, ABSENT = range(3)  # a node's branches

_BLOCK_ROWS = 1 << 12


@loop
def _walk(
    matrix: tuple[Array, ...],
    nodes: tuple[Array, ...],
    votes: tuple[Array, ...],
    values: Array,
    out: Array,
) -> None:
    """`values` is one document, spread out by input. It is all zeros before and after."""
    indptr, indices, data = matrix
    roots, inputs, thresholds, branches = nodes
    vote_starts, outputs, amounts = votes
    for row in range(len(out)):
        for p in range(indptr[row], indptr[row + 1]):
            values[u64(indices[p])] = data[p]
        for root in roots:
            node = i64(root)
            while branches[node, BELOW]:
                value = values[u64(inputs[node])]
                side = ABSENT if value == 0 else BELOW if value < thresholds[node] else ABOVE
                node = i64(branches[node, side])
            for p in range(vote_starts[node], vote_starts[node + 1]):
                out[row, outputs[p]] += amounts[p]
        for p in range(indptr[row], indptr[row + 1]):
            values[u64(indices[p])] = 0


def sum_votes(
    matrix: Csr, nodes: tuple[Array, ...], votes: tuple[Array, ...], n_outputs: int
) -> Array:
    """For each document, the sum of the votes of the leaves that it reaches."""
    out = np.zeros((matrix.n_docs, n_outputs))

    def walk(start: int) -> None:
        rows = matrix.indptr[start:], matrix.indices, matrix.data
        values = np.zeros(matrix.n_terms, np.float32)
        _walk(rows, nodes, votes, values, out[start : start + _BLOCK_ROWS])

    list(thread_map(walk, range(0, matrix.n_docs, _BLOCK_ROWS)))
    return out


SETTINGS = {
    "tree_method": "hist",
    "max_depth": 6,
    "eta": 0.3,
    "max_bin": 32,  # time and memory go with terms times bins
    "min_child_weight": 0.25,  # XGBoost's 1 shuts out a term that only a few texts have
    "base_score": 0.5,  # every class starts level, so the trees are the whole model
}


def boost(
    matrix: Csr,
    labels: np.ndarray,
    device: Device,
    *,
    rounds: int,
    seed: int,
    weights: np.ndarray | None = None,
) -> Any:
    """A Booster with a tree for each round and class; with two classes, for the second alone.

    XGBoost takes no sparse matrix of CuPy's, so both devices hand it SciPy's. That has no stored
    zeros: to the trees, a zero is always a missing value.
    """
    import xgboost

    n_classes, on_gpu = int(labels.max()) + 1, device.name == "gpu"
    goal: dict[str, Any] = {"objective": "multi:softprob", "num_class": n_classes}
    if n_classes == 2:
        goal = {"objective": "binary:logistic"}
    where = f"cuda:{current_card()}" if on_gpu else "cpu"  # a bare "cuda" is always card 0
    run = {"device": where, "seed": int(seed), "nthread": thread_count()}
    with rapids.room_for("XGBoost", device):
        data = xgboost.DMatrix(
            to_scipy(matrix, device), labels, weight=weights, nthread=thread_count()
        )
        booster = xgboost.Booster(SETTINGS | goal | run, [data])
        if on_gpu and not device_of(booster).startswith("cuda"):
            raise TermsieveError(
                "XGBoost cannot use the GPU, and would train on the CPU instead. Install a build "
                "of XGBoost for this CUDA version, or use --device cpu."
            )
        for number in range(rounds):
            booster.update(data, number)
    return booster


def device_of(booster: Any) -> str:
    """Where a booster really runs. When it finds no GPU, XGBoost only warns."""
    return json.loads(booster.save_config())["learner"]["generic_param"]["device"]
