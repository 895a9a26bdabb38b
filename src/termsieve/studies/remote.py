"""A sweep's cells on a cluster. Each worker makes the folds for itself."""

from collections.abc import Callable, Iterator
from functools import lru_cache, partial

from termsieve import memory
from termsieve.cluster import Cluster
from termsieve.dataset.counted import Dataset
from termsieve.errors import TermsieveError
from termsieve.options import Recipe
from termsieve.studies.cells import Cell, Finished, Fold, Job, jobs_for, shares, spreader
from termsieve.studies.clock import Clock
from termsieve.studies.inputs import Inputs
from termsieve.studies.splits import Split
from termsieve.studies.study import Study

_TASKS_PER_WORKER = 12  # enough for the workers to end together, though each task ranks anew


def require_portable(inputs: Inputs) -> None:
    """Counts that are not in an encoded corpus travel to every worker through the scheduler."""
    if not inputs.encoded and inputs.source.n_bytes > memory.budget().cap // 4:
        raise TermsieveError(
            f"{inputs.name} is too large to send to each worker. Sweep one encoded corpus, on "
            "storage that they share and without --test."
        )


def jobs_on(
    workers: Cluster, study: Study, pending: dict[str, tuple[Recipe, Split]]
) -> Iterator[Job]:
    """As `Study.jobs`, but each job only hands over what a worker has found."""
    from termsieve.dataset.large import portable

    for dataset, by_split in study.batches(pending):
        n_shares = -(-_TASKS_PER_WORKER * workers.n_workers // len(by_split))
        tasks = [
            (i, cells) for i, own in enumerate(by_split.values()) for cells in shares(own, n_shares)
        ]
        with_texts = any(c.recipe.represent == "word2vec" for _, cells in tasks for c in cells)
        build = partial(_folds, portable(dataset, with_texts=with_texts), list(by_split))
        for finished in workers.map(_run, build, tasks, ordered=False):
            yield partial(iter, finished)


def _folds(arrive: Callable[[], Dataset], splits: list[Split]) -> Callable[[int], Fold]:
    dataset = arrive()
    total = dataset.evidence().tables
    return lru_cache(maxsize=1)(lambda i: Fold.of(dataset, total, splits[i]))


def _run(fold_at: Callable[[int], Fold], task: tuple[int, list[Cell]]) -> list[Finished]:
    fold = fold_at(task[0])
    done = spreader(fold.train.device)(lambda job: list(job()), jobs_for(fold, task[1], Clock()))
    return [finished for some in done for finished in some]
