"""Runs a formula over class tables with NumPy.

Most cells are empty, and an empty cell's value depends only on its class and on the term's totals,
which rare terms share. So the formula runs on the filled cells and on one row of empty cells for
each distinct set of totals, and a compiled loop combines the two.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import ndarray as Array

from termsieve.backends.cpu.hash_table import KeyTable, empty_table, intern
from termsieve.backends.cpu.jit import loop, u64
from termsieve.backends.formula import ARITHMETIC, Formula
from termsieve.core.matrices import ClassTables
from termsieve.core.threads import thread_map

_BLOCK_TERMS = 1 << 14
_BLOCK_CELLS = 1 << 20  # the most that a block's rows of empty cells may hold


def score(tables: ClassTables, formula: Formula, weights: Array | None) -> Array:
    out = np.empty(tables.n_terms)
    step = max(1, min(_BLOCK_TERMS, _BLOCK_CELLS // tables.n_classes))
    class_weights = np.empty(0) if weights is None else weights

    def score_block(start: int) -> None:
        terms = slice(start, min(start + step, tables.n_terms))
        indptr = tables.indptr[start : terms.stop + 1]
        df, total, cf = tables.doc_freq[terms], tables.total_counts[terms], np.diff(indptr)
        halves = total.view(np.uint32)
        totals = {"df": [df], "cf": [cf], "S": [halves[::2], halves[1::2]]}
        read = [column for name in formula.inputs for column in totals.get(name, [])]
        groups, members = _group(read, len(df))
        empty = _evaluate(
            formula,
            (len(members), tables.n_classes),
            **dict.fromkeys("ATQ", float),
            n=lambda: tables.class_sizes,
            df=lambda: df[members, None],
            S=lambda: total[members, None],
            cf=lambda: cf[members, None],
            N=lambda: tables.n_docs,
            J=lambda: tables.n_classes,
        )
        filled = score_cells(tables, formula, terms)
        _combine(indptr, tables.classes, filled, empty, groups, class_weights, out[terms])
        out[terms][df == 0] = 0

    list(thread_map(score_block, range(0, tables.n_terms, step)))
    return out


def score_cells(tables: ClassTables, formula: Formula, terms: slice | None = None) -> Array:
    """The formula's value in each filled cell, of all terms or of a range of them."""
    terms = terms or slice(0, tables.n_terms)
    indptr = tables.indptr[terms.start : terms.stop + 1]
    cells, cf = slice(indptr[0], indptr[-1]), np.diff(indptr)
    return _evaluate(
        formula,
        (indptr[-1] - indptr[0],),
        A=lambda: tables.docs[cells],
        T=lambda: tables.counts[cells],
        Q=lambda: tables.squares[cells],
        n=lambda: tables.class_sizes.astype(np.float64).take(tables.classes[cells]),
        df=lambda: np.repeat(tables.doc_freq[terms].astype(np.float64), cf),
        S=lambda: np.repeat(tables.total_counts[terms], cf),
        cf=lambda: np.repeat(cf, cf),
        N=lambda: tables.n_docs,
        J=lambda: tables.n_classes,
    )


def _evaluate(formula: Formula, shape: tuple[int, ...], **inputs: Callable[[], Any]) -> Array:
    """Only the inputs that the formula reads are made, and no array is kept past its last use."""
    values = {name: np.asarray(inputs[name](), np.float64) for name in formula.inputs}
    with np.errstate(all="ignore"):
        for step in formula.steps:
            operands = [values[x] if isinstance(x, str) else x for x in step.operands]
            values = {k: v for k, v in values.items() if formula.last_reads.get(k, step) != step}
            values[step.name] = result = _apply(step.operation, operands)
    return result if result.shape == shape else np.full(shape, result)


def _apply(operation: str, operands: list[Any]) -> Array:
    if operation in ARITHMETIC:  # a test's result is a number too
        operands = [np.asarray(operand, np.float64) for operand in operands]
    if operation == "normal_quantile":
        from scipy.special import ndtri

        return ndtri(*operands)
    return getattr(np, operation)(*operands)


def _group(columns: list[Array], size: int) -> tuple[Array, Array]:
    """Number the distinct rows of these columns. Returns each row's group, and a row of each."""
    groups, members, n_groups = np.zeros(size, np.int64), np.zeros(size, np.int64), 1
    for column in columns:
        table = empty_table(0, size)
        _refine(table, groups, column.astype(np.uint32), members)
        n_groups = table.size
    return groups, members[:n_groups]


@loop
def _refine(table: KeyTable, groups: Array, values: Array, members: Array) -> None:
    """Split groups by 32-bit `values`, and note a member of each new group."""
    for i in range(len(groups)):
        groups[i] = intern(table, (groups[i] + 1) << 32 | values[i])
        members[groups[i]] = i


@loop
def _combine(
    indptr: Array,
    classes: Array,
    filled: Array,
    empty: Array,
    groups: Array,
    weights: Array,
    out: Array,
) -> None:
    for term in range(len(out)):
        row, cell, end = empty[groups[term]], indptr[term], indptr[term + 1]
        score, best = 0.0, -np.inf
        for c in range(len(row)):
            value = row[c]
            if cell < end and classes[u64(cell)] == c:
                value = filled[u64(cell - indptr[0])]
                cell += 1
            if len(weights):
                score += 0.0 if value == -np.inf else weights[c] * value
            if value > best or value != value:  # a NaN must reach the caller, who reports it
                best = value
        summed = len(weights) > 0 and best != -np.inf
        out[term] = score + 0.0 * score if summed else best  # NaN if the sum overflowed
