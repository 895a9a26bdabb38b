"""The reports in headless Chromium, opened as files."""

import csv
import os
import shutil
from xml.etree import ElementTree

import pytest
from examples import TEST_LABELS, TEST_TEXTS, TRAIN_LABELS, TRAIN_TEXTS, tagged_texts
from sklearn.metrics import confusion_matrix, f1_score

import termsieve
from termsieve.data import sample
from termsieve.model.evaluation import find_outcomes
from termsieve.reports.pages import write_model_report
from termsieve.store.opening import open_texts

pytestmark = pytest.mark.browser

FLAGS = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
FLAGS += ["--disable-background-networking", "--disable-component-update"]
NAMES = ["</script><b>财经</b> & $x", "007", "=1+1", "体育"]
MARKUP = "<!-- </script><i>斜体</i>"


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        pytest.skip("needs chromium on PATH")
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=path, args=FLAGS, chromium_sandbox=not is_root
        )


@pytest.fixture
def visit(browser):
    """Opens a file, and fails the test on any error in the page or request out of it."""
    page, trouble = browser.new_page(), []
    page.on("pageerror", trouble.append)
    page.on("console", lambda line: line.type == "error" and trouble.append(line.text))
    page.on("request", lambda r: r.url.startswith(("file:", "blob:", "data:")) or trouble.append(r))
    yield lambda path: page.goto(path.as_uri()) and page
    page.close()
    assert not trouble


def rows_of(page, section):
    cells = "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
    return page.locator(f"#{section} table").first.locator("tbody tr").evaluate_all(cells)


def test_the_page_of_a_sweep(tmp_path, visit):
    rename = dict(zip(sorted(set(TRAIN_LABELS)), NAMES, strict=True))
    labels, texts = [rename[label] for label in TRAIN_LABELS], list(TRAIN_TEXTS)
    other = next(label for label in labels if label != labels[0])
    texts, labels = [*texts, texts[0] * 3 + MARKUP], [*labels, other]
    axes = {"scorer": "chi,df", "k": "20,200", "classifier": "svm,nb", "threshold": "none,1e9"}
    found = termsieve.sweep(texts, labels, output=tmp_path, baseline="chi", **axes)
    page, ranked = visit(tmp_path / "report.html"), found.results.to_pylist()[:8]

    assert "No command trains this model again" in page.locator("section").first.inner_text()
    assert page.locator("code").count() == 0
    board = rows_of(page, "leaderboard")
    assert [bool(row[1]) for row in board] == [row["tied_with_best"] for row in ranked]
    assert all(f"{100 * r['macro_f1']:.1f}" in row for r, row in zip(ranked, board, strict=True))
    assert "No term reaches" in page.locator("#leaderboard").inner_text()
    assert sorted(row[0] for row in rows_of(page, "classes")) == sorted(NAMES)
    assert texts[-1] in [row[-1] for row in rows_of(page, "mistakes")]
    assert page.locator("main i, #classes b").count() == 0

    page.locator("#curves select").select_option(index=1)
    assert sorted(page.locator("#curves .legendtext").all_text_contents()) == ["chi", "df"]
    with page.expect_download() as saved:
        page.locator("#confusion > button").click()
    words = set(ElementTree.parse(saved.value.path()).getroot().itertext())
    assert {"体育", "007", NAMES[0][:19] + "…"} <= words
    with (tmp_path / "classes.csv").open(encoding="utf-8-sig") as file:
        assert not any(row["class"].startswith("=") for row in csv.DictReader(file))


def test_the_command_the_intervals_and_the_counts(tmp_path, visit):
    data = shutil.copy(sample.TRAIN, tmp_path / "two  spaces <b>.csv")
    axes = {"scorer": "df,mi,ig", "k": "10,40,200", "baseline": "chi", "strip": "</script>  <i>"}
    found = termsieve.sweep(data, output=tmp_path / "run", repeats=3, **axes)
    page = visit(tmp_path / "run/report.html")
    assert page.locator("code").inner_text() == found.command
    verdicts = set()
    for *_, interval, p, _, _ in rows_of(page, "leaderboard"):
        if interval:
            low, high = map(float, interval.split(" to "))
            verdicts.add((low <= 0 <= high, float(p.lstrip("<")) >= 0.05))
    assert verdicts == {(True, True), (False, False)}
    assert page.evaluate("[4e-6, -0.0004, 0, 0.0123].map(signed)") == [
        "+0.0004",
        "-0.04",
        "0.0",
        "+1.2",
    ]
    drawn = page.locator("#confusion .chart").evaluate("chart => chart.data[0].text")
    assert [sum(float(n or 0) for n in row) for row in drawn] == pytest.approx([40] * 4, abs=0.2)
    for _, _, texts, share in rows_of(page, "confusion"):
        assert float(texts) == pytest.approx(0.4 * float(share[:-1]), abs=0.1)


def test_many_classes_and_one_split(tmp_path, visit):
    texts = [f"term{i % 119} other{i % 7} own{i}" for i in range(600)]
    labels = [f"类别{i % 119}" for i in range(600)]
    termsieve.sweep(texts, labels, output=tmp_path, k=60, holdout=0.3, repeats=1)
    page = visit(tmp_path / "report.html")
    assert page.locator("#confusion .ytick").count() == 25
    page.get_by_label("Classes").select_option(index=1)
    assert page.locator("#confusion .ytick").count() == 119
    page.locator("#terms input").fill("类别118")
    assert [row[0] for row in rows_of(page, "terms")] == ["类别118"]
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_the_page_of_a_model(tmp_path, visit):
    model = termsieve.sweep(TRAIN_TEXTS, TRAIN_LABELS, k=50, calibrate=True).model
    source = open_texts(TEST_TEXTS, labels := [*TEST_LABELS[:-1], "unseen"])
    write_model_report(model, source, find_outcomes(model, source), tmp_path / "m.html")
    page, said = visit(tmp_path / "m.html"), model.predict(TEST_TEXTS)
    expected = f1_score(labels, said, average="macro")
    assert page.locator("#summary b").first.inner_text() == f"{100 * expected:.1f}"
    drawn = page.locator("#confusion .chart").evaluate("chart => chart.data[0].text")
    order = page.locator("#confusion .ytick").all_text_contents()
    counts = [[int(cell or 0) for cell in row] for row in drawn]
    assert counts == confusion_matrix(labels, said, labels=order).tolist()
    for row, label, predicted, _, text in rows_of(page, "mistakes"):
        at = int(row) - 1
        assert (label, predicted, text) == (labels[at], said[at], TEST_TEXTS[at])


def test_the_pages_of_several_labels_a_text(tmp_path, visit):
    found = termsieve.sweep(*tagged_texts(200), k="20,200", folds=2, output=tmp_path)
    page = visit(tmp_path / "report.html")
    assert page.locator("#confusion").count() == 0
    assert any(" | " in row[1] for row in rows_of(page, "mistakes"))
    texts, labels = tagged_texts(100, seed=1)
    source = open_texts(texts, labels)
    write_model_report(found.model, source, find_outcomes(found.model, source), tmp_path / "m.html")
    page = visit(tmp_path / "m.html")
    sizes = {row[0]: int(row[1]) for row in rows_of(page, "classes")}
    assert sizes == {tag: sum(tag in own for own in labels) for tag in found.classes}
    assert page.locator("#precision .scatterlayer .trace").count() == 2
