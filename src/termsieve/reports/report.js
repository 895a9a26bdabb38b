// The sections of the page, from the JSON that pages.py wrote.

const page = JSON.parse(document.getElementById("content").textContent);
const { classes, sizes, facts, sweep, model } = page;
const bySize = classes.map((_, c) => c).sort((a, b) => sizes[b] - sizes[a]);
const classColumns = [
  { name: "class", value: (c) => classes[c] },
  { name: "texts", value: (c) => sizes[c], format: whole },
];
const accuracy = page.several ? "exact match" : "accuracy";
const spell = (labels) => [labels].flat().map((c) => classes[c]).join(" | ");
const field = (name, key, format) => ({ name, value: (row) => row[key], format });

const SCORER_AXES = ["rho", "alpha", "m", "combine", "scorer_params"];
const ranked = sweep?.rows.filter((row) => row.rank);
const metric = sweep?.metric.replace("_", "-").replace("f1", "F1");
const describe = (row, axes = sweep.axes) =>
  axes.filter((name) => row[name] != null).map((name) => `${name} ${row[name]}`).join(", ");

function groupBy(rows, key) {
  const groups = new Map();
  for (const row of rows) groups.get(key(row))?.push(row) ?? groups.set(key(row), [row]);
  return groups;
}

function recommendation() {
  const best = ranked[0], spread = best[`${sweep.metric}_sd`];
  const tied = ranked.filter((row) => row.tied_with_best);
  const lean = tied.reduce((a, b) => (b.terms < a.terms ? b : a), best);
  const verdict = spread == null ? "One split cannot tell a difference from luck."
    : ranked.length === 1 ? "It is the only configuration with a result."
    : `${tied.length - 1} of the ${ranked.length - 1} others cannot be told apart from it.`;
  section("recommendation", "Recommendation",
    element("p", {}, "Use ", element("b", {}, describe(best)), ". It is trained and saved as best.model."),
    figures([
      [`${metric} over ${sweep.protocol}`, points(best[sweep.metric]) + (spread == null ? "" : ` ± ${points(spread)}`)],
      [`${metric} on the test set`, points(best[`test_${sweep.metric}`])],
      [`${accuracy} over ${sweep.protocol}`, sweep.metric !== "accuracy" && points(best.accuracy)],
      ["terms", whole(best.terms)],
    ]),
    element(sweep.command ? "code" : "p", {}, sweep.advice),
    sweep.command && note("That trains it again, from the folder where the sweep ran."),
    element("p", {}, verdict, lean !== best &&
      ` The smallest of those is ${describe(lean)}, at ${points(lean[sweep.metric])}.`),
    note("± is the standard deviation over the splits. The best of many configurations owes a little to luck; ",
      facts.test_texts ? "the test set had no say in the choice." : "--test gives a figure that does not."));
}

// A line for each scorer against the terms kept, with a menu for the other settings.
function againstK(parent, filename, title, value, spread) {
  const others = sweep.axes.filter((name) => !["scorer", "k", "threshold", "share", ...SCORER_AXES].includes(name));
  const line = (row) => [row.scorer, describe(row, SCORER_AXES)].filter(Boolean).join(", ");
  const lines = [...groupBy(ranked, line).keys()];
  const views = groupBy(ranked, (row) => describe(row, others));
  const { save, draw } = chart(parent, filename);
  chooser(save, "Settings", [...views.keys()], (chosen) => {
    const view = [...views.values()][chosen], kept = view.map((row) => row.terms);
    const traces = [...groupBy(view, line)].flatMap(([name, rows]) => {
      rows.sort((a, b) => a.terms - b.terms);
      const i = lines.indexOf(name), color = COLOURS[i % COLOURS.length];
      const x = rows.map((row) => row.terms);
      const edge = (side) => rows.map((row) => 100 * (value(row) + side * spread(row)));
      const band = { x: [...x, ...[...x].reverse()], y: [...edge(1), ...edge(-1).reverse()], mode: "none",
        fill: "toself", fillcolor: `${color}1f`, hoverinfo: "skip", showlegend: false, legendgroup: `${i}` };
      const mean = { x, y: edge(0), name: label(name), legendgroup: `${i}`, mode: "lines+markers",
        line: { color, dash: DASHES[Math.floor(i / COLOURS.length) % DASHES.length] },
        error_y: { array: rows.map((row) => 100 * spread(row)), visible: rows.length === 1, color },
        hovertemplate: "%{y:.1f} with %{x:,} terms" };
      return [band, mean];
    });
    const type = Math.max(...kept) > 30 * Math.min(...kept) ? "log" : "linear";
    const tickvals = type === "log" ? [0, 1, 2, 3, 4, 5, 6, 7].flatMap((e) => [10 ** e, 3 * 10 ** e]) : undefined;
    const xaxis = axis("terms kept (k)", { type, tickvals, tickformat: "," });
    draw(traces, { showlegend: true, xaxis, yaxis: axis(title) });
  });
}

function curves() {
  const node = section("curves", `${metric} against k`,
    note("The mean over the splits, in a band of one standard deviation."));
  againstK(node, "score-against-k", metric, (row) => row[sweep.metric], (row) => row[`${sweep.metric}_sd`] ?? 0);
}

function leaderboard() {
  const marked = (row) => row.tied_with_best;
  const probability = (p) => (p == null ? "" : p < 0.001 ? "<0.001" : p.toFixed(3));
  const columns = [
    field("rank", "rank", whole),
    { name: "", value: (row) => (row.rank === 1 ? "best" : marked(row) ? "≈ best" : null) },
    ...sweep.axes.map((name) => field(name, name)),
    field(metric, sweep.metric, points),
    field("sd", `${sweep.metric}_sd`, points),
    field("test", `test_${sweep.metric}`, points),
    field("gain", "gain", signed),
    { name: "interval", value: (row) => row.gain_low == null ? null : `${signed(row.gain_low)} to ${signed(row.gain_high)}` },
    field("p (Holm)", "p_holm", probability),
    field("terms", "terms", whole),
    field("empty", "empty_share", percent),
  ].filter((column) => ranked.some((row) => column.value(row) != null));
  const level = (100 * sweep.level).toLocaleString("en", { maximumSignificantDigits: 2 });
  const failed = sweep.rows.filter((row) => row.error);
  section("leaderboard", "Leaderboard",
    note(`“≈ best” marks what a paired ${sweep.test} cannot tell from the best at the ${level}% level.`,
      sweep.baseline && ` The gain is over the same settings with ${sweep.baseline}, by the same test.`,
      sweep.baseline && " Holm's adjustment for all the gains sets that level, and the intervals use it too:",
      sweep.baseline && " one leaves out 0 just when its p is below 0.05."),
    table(columns.map((column) => ({ ...column, marked })), ranked),
    failed.length > 0 && pairsTable(["failed", "reason"], failed.map((row) => [describe(row), row.error])));
}

function scorersByClass() {
  const leaders = sweep.leaders.map(({ rank, f1 }) => ({ ...ranked[rank - 1], f1 }));
  const top = (c) => Math.max(...leaders.map(({ f1 }) => f1[c] ?? 0));
  const wins = (leader, c) => leaders.length > 1 && top(c) > 0 && leader.f1[c] === top(c);
  const winners = (c) => leaders.filter((leader) => wins(leader, c)).map(({ scorer }) => scorer);
  const columns = leaders.map((leader) => ({ name: `${leader.scorer} (rank ${leader.rank})`,
    value: (c) => leader.f1[c], format: points, marked: (c) => wins(leader, c) }));
  if (leaders.length > 1)
    columns.unshift({ name: "best scorer", value: (c) => winners(c).length === leaders.length ? "all equal" : winners(c).join(", ") });
  section("classes", "Best scorer for each class",
    note("F1 over all held-out texts, with each scorer at its best settings that drop terms. In a small class, the winner is mostly luck."),
    table([...classColumns, ...columns], bySize));
}

function modelSummary() {
  section("summary", "Summary", figures([
    ["macro-F1", points(model.macro_f1)],
    ["micro-F1", page.several && points(model.micro_f1)],
    [accuracy, points(model.accuracy)],
    ...[1, 3, 5].map((k) => [`precision at ${k}`, points(model[`precision_at_${k}`])]),
    ["calibration error", points(model.calibration_error)],
    ["texts", whole(model.texts)],
  ]));
  const columns = ["precision", "recall", "f1"].map((name) =>
    ({ name: name.replace("f1", "F1"), value: (c) => model.perClass[c]?.[name], format: points }));
  columns.push({ name: "average precision", value: (c) => model.curves[c]?.average_precision, format: points });
  section("classes", "Classes", table([...classColumns, ...columns], bySize));
  precisionAgainstRecall();
  const node = section("coverage", "Accuracy against review", note("With the least confident texts set aside."));
  const [x, y] = ["kept", "accuracy"].map((name) => model.coverage.map((point) => 100 * point[name]));
  chart(node, "coverage").draw([{ x, y, mode: "lines+markers", line: { color: COLOURS[0] } }],
    { height: 300, xaxis: axis("texts kept (%)"), yaxis: axis(accuracy) });
}

function precisionAgainstRecall() {
  const shown = bySize.filter((c) => model.curves[c]?.recall.length).slice(0, MAX_ROWS);
  if (!shown.length) return;
  const node = section("precision", "Precision against recall",
    note("The diamond is the model as it is, at the threshold 0. Train with --positive-class to move it."));
  const { save, draw } = chart(node, "precision-against-recall");
  chooser(save, "Class", shown.map((c) => classes[c]), (i) => {
    const curve = model.curves[shown[i]], own = model.perClass[shown[i]];
    const scaled = (values) => values.map((x) => 100 * x), range = [-2, 102];
    draw([
      { x: scaled(curve.recall), y: scaled(curve.precision), customdata: curve.thresholds, mode: "lines+markers",
        line: { color: COLOURS[0] }, hovertemplate: "%{y:.1f} at %{x:.1f}, threshold %{customdata:.3f}<extra></extra>" },
      { x: [100 * own.recall], y: [100 * own.precision], mode: "markers", hoverinfo: "x+y",
        marker: { color: COLOURS[1], symbol: "diamond", size: 12 } },
    ], { height: 340, showlegend: false, xaxis: axis("recall", { range }), yaxis: axis("precision", { range }) });
  });
}

function confusion() {
  const MOST = 25, MOST_DRAWN = 400;
  const node = section("confusion", "Confusion",
    note("Colour is the share of the true class's texts. Drag to zoom, and double-click to go back.",
      sweep?.repeats > 1 && ` Counts on the folds are the mean of ${sweep.repeats} repeats.`));
  const { save, draw } = chart(node, "confusion");
  const pairs = node.appendChild(element("div"));
  const limits = classes.length > MOST ? [MOST, Math.min(classes.length, MOST_DRAWN)] : [classes.length];
  let which = 0, limit = limits[0];

  function show() {
    const { cells } = page.matrices[which], totals = classes.map(() => 0), errors = classes.map(() => 0);
    const wrong = cells.filter(([truth, predicted]) => truth !== predicted).sort((a, b) => b[2] - a[2]);
    for (const [truth, , n] of cells) totals[truth] += n;
    for (const [truth, predicted, n] of wrong) { errors[truth] += n; errors[predicted] += n; }
    const picked = new Set([...bySize].sort((a, b) => errors[b] - errors[a]).slice(0, limit));
    const shown = bySize.filter((c) => picked.has(c)), names = shown.map((c) => classes[c]);
    const counts = new Map(cells.map(([truth, predicted, n]) => [truth * classes.length + predicted, n]));
    const grid = (value) => shown.map((t) => shown.map((p) => value(counts.get(t * classes.length + p), t, p)));
    const tickfont = { size: limit > MOST ? 8 : 12 };
    draw([{
      type: "heatmap", zmin: 0, zmax: 100, xgap: 1, ygap: 1, hoverinfo: "text", hoverongaps: false,
      z: grid((n, t) => (n ? (100 * n) / totals[t] : null)),
      text: grid((n) => (n ? count(n) : "")), texttemplate: limit > MOST ? "" : "%{text}",
      hovertext: grid((n, t, p) => (n ? `${label(classes[t])} taken for ${label(classes[p])}: ${count(n)}` : "")),
      colorscale: [[0, "#e8f1fa"], [0.2, "#9ecae1"], [1, "#08519c"]], colorbar: { ticksuffix: "%", thickness: 12 },
    }], {
      height: Math.min(1300, 220 + 26 * limit),
      xaxis: namedAxis("predicted", names, { tickfont, tickangle: limit > 12 ? -90 : "auto" }),
      yaxis: namedAxis("true", names, { tickfont, autorange: "reversed" }),
    });
    pairs.replaceChildren(table([
      { name: "true", value: (cell) => classes[cell[0]] },
      { name: "taken for", value: (cell) => classes[cell[1]] },
      field("texts", 2, (n) => (Number.isInteger(n) ? whole(n) : count(n))),
      { name: "of the class", value: (cell) => cell[2] / totals[cell[0]], format: percent },
    ], wrong.slice(0, 10)));
  }

  const sizeName = (n) => (n === classes.length ? `All ${n} classes` : `The ${n} most confused classes`);
  chooser(save, "Matrix", page.matrices.map(({ title }) => title), (i) => { which = i; show(); });
  chooser(save, "Classes", limits.map(sizeName), (i) => { limit = limits[i]; show(); });
}

function topTerms() {
  const terms = { name: "terms, best first", value: (c) => page.terms[c].join(" · "), prose: true };
  section("terms", "Top terms", note(page.termsNote), table([...classColumns, terms], bySize));
}

function mistakes() {
  section("mistakes", "Confident mistakes",
    note(page.mistakes.length ? "Some of these may be wrong labels. Rows count from 1." : "There were no mistakes."),
    page.mistakes.length > 0 && table([
      { name: "row", value: (m) => m.row + 1, format: String },
      { name: "label", value: (m) => spell(m.truth) },
      { name: "predicted", value: (m) => spell(m.predicted) },
      field(page.calibrated ? "probability" : "lead", "confidence", (x) => x.toFixed(2)),
      { name: "text", value: (m) => m.text, prose: true },
    ], page.mistakes));
}

function corpus() {
  const node = section("corpus", "Corpus", figures([
    [sweep ? "training texts" : "texts", whole(facts.texts)],
    ["classes", whole(sizes.filter(Boolean).length)],
    ["copies of another text", whole(facts.copies)],
    ["copied texts with conflicting labels", whole(facts.conflicts)],
    ["test texts", whole(facts.test_texts)],
    ["test texts that copy a training text", whole(facts.test_copies)],
    ["terms in the model", whole(facts.terms)],
    ["texts with none of them", whole(facts.empty)],
  ]));
  const names = bySize.map((c) => classes[c]), many = names.length > 30;
  chart(node, "class-sizes").draw(
    [{ type: "bar", y: bySize.map((c) => sizes[c]), marker: { color: COLOURS[0] }, hoverinfo: "text",
      hovertext: bySize.map((c) => `${label(classes[c])}: ${sizes[c]}`) }],
    { height: 340, yaxis: axis("texts"), xaxis: namedAxis("", names,
      { tickfont: { size: many ? 8 : 12 }, tickangle: many ? -90 : "auto", showticklabels: names.length <= 130 }) });
  if (!sweep) return;
  node.append(note("Held-out texts with none of the kept terms. Their labels are guesses."));
  againstK(node, "empty-rows", "empty rows (%)", (row) => row.empty_share, () => 0);
}

function run() {
  const stages = Object.entries(page.seconds ?? {}), total = sum(stages.map(([, seconds]) => seconds));
  const recipe = Object.entries(model?.recipe ?? {}).filter(([, value]) => value != null);
  section("run", "This run",
    sweep && note(`${whole(sweep.cellsRun)} cells were run this time. Seconds are summed over the threads.`),
    sweep && table([field("stage", 0), field("seconds", 1, (x) => x.toFixed(2)),
      { name: "share", value: (stage) => stage[1] / total, format: percent }], stages),
    pairsTable(["run with", ""], Object.entries(page.versions)),
    model && pairsTable(["option", "value"], recipe.map(([name, value]) =>
      [name, typeof value === "object" ? JSON.stringify(value) : value])));
}

document.title = document.querySelector("h1").textContent = page.title;
const opening = sweep ? [recommendation, curves, leaderboard, scorersByClass] : [modelSummary];
for (const add of [...opening, ...(page.several ? [] : [confusion]), topTerms, mistakes, corpus, run]) add();
