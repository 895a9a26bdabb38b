"""The main job on the sample inside the package."""

from pathlib import Path
from tempfile import TemporaryDirectory

from termsieve.cli.arguments import with_options
from termsieve.cli.printing import print_table
from termsieve.cli.repeats import command
from termsieve.options import DeviceOptions, Recipe, TermListOptions

NEW_TEXTS = ["央行宣布下调利率，股市应声上涨", "The striker scored twice in the second half"]


@command()
@with_options(where=DeviceOptions)
def demo(where: DeviceOptions) -> None:
    """Run the main job on a small Chinese and English sample."""
    from termsieve.dataset import sample
    from termsieve.dataset.source import Source
    from termsieve.learning import term_lists, training
    from termsieve.model import evaluation, storage

    train, test = (Source.of_file(path, labelled=True) for path in (sample.TRAIN, sample.TEST))
    options = TermListOptions(per_class=6, stop_words="zh+en", device=where.device)
    best: dict[str, list[str]] = {}
    for row in term_lists.select(train, options).to_pylist():
        best.setdefault(row["class"], []).append(row["term"])
    with TemporaryDirectory() as folder:
        path = Path(folder, "sample.model")
        training.train(train, Recipe(device=where.device)).save(path)
        model = storage.load(path, device=where.device)
    figures = evaluation.evaluate(model, test)

    print_table(
        ("class", "best terms by chi"), [(c, " ".join(terms)) for c, terms in best.items()], 2
    )
    print(
        f"\nTrained on {model.facts['texts']} model-written texts, and tested on "
        f"{figures['texts']} more: macro-F1 {figures['macro_f1']:.2f}\n"
    )
    print_table(("predicted", "new text"), zip(model.predict(NEW_TEXTS), NEW_TEXTS, strict=True), 2)
    print("\nNext: termsieve train your-data.csv -o your.model")
