// Elements, tables and charts. Users' text enters the page only as text nodes, or through `label`.
"use strict";

const COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333"];
const DASHES = ["solid", "dash", "dot"];
const MAX_ROWS = 1000;

const points = (x) => (x == null ? "" : (100 * x).toFixed(1));
const percent = (x) => (x == null ? "" : `${points(x)}%`);
// What is not 0 is never rounded to it: on which side of 0 an interval ends is its verdict.
const tenths = (x) => (x && Math.abs(x) < 0.05
  ? x.toLocaleString("en", { maximumSignificantDigits: 1 }) : x.toFixed(1));
const signed = (x) => (x == null ? "" : (x > 0 ? "+" : "") + tenths(100 * x));
const count = (x) => (Number.isInteger(x) ? String(x) : tenths(x));
const whole = (x) => (x == null ? "" : x.toLocaleString("en"));
const sum = (values) => values.reduce((a, b) => a + b, 0);
const shorten = (text) => ([...text].length > 20 ? `${[...text].slice(0, 19).join("")}…` : text);

// Plotly reads tags in its labels.
const label = (text) => String(text).replace(/&/g, "&amp;").replace(/</g, "&lt;").replace(/>/g, "&gt;");

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat().filter((child) => child != null && child !== false));
  return node;
}

const note = (...text) => element("p", { className: "note" }, text);

function section(id, title, ...children) {
  document.querySelector("nav").append(element("a", { href: `#${id}` }, title));
  const node = element("section", { id }, element("h2", {}, title), ...children);
  return document.querySelector("main").appendChild(node);
}

function figures(pairs) {
  const shown = pairs.filter(([, value]) => value);
  const tiles = shown.map(([name, value]) => element("div", {}, element("b", {}, value), name));
  return element("div", { className: "figures" }, tiles);
}

// Appends a menu, and calls `show` with the chosen position, now and at each change.
function chooser(parent, title, names, show) {
  const menu = element("select", { ariaLabel: title }, names.map((name) => element("option", {}, name)));
  menu.hidden = names.length < 2;
  menu.onchange = () => show(menu.selectedIndex);
  parent.before(menu);
  show(0);
}

// A column is {name, value(row)}, with `format` if it holds numbers, and perhaps `prose` and
// `marked(row)`. A click on its name sorts by it, and a long table gets a filter.
function table(columns, rows) {
  const body = element("tbody");
  const filter = element("input", { type: "search", placeholder: "Filter", ariaLabel: "Filter" });
  const overflow = note();
  const text = (column, row) => (column.format ?? ((x) => String(x ?? "")))(column.value(row));
  const kind = (column) => (column.format ? "number" : column.prose ? "prose" : "");
  const cell = (column, row) =>
    element("td", { className: kind(column) + (column.marked?.(row) ? " marked" : "") }, text(column, row));

  function fill() {
    const words = filter.value.toLowerCase().split(/\s+/);
    const found = rows.filter((row) => {
      const line = columns.map((column) => text(column, row)).join(" ").toLowerCase();
      return words.every((word) => line.includes(word));
    });
    const shown = found.slice(0, MAX_ROWS);
    body.replaceChildren(...shown.map((row) => element("tr", {}, columns.map((c) => cell(c, row)))));
    overflow.textContent = `The first ${whole(MAX_ROWS)} of ${whole(found.length)} rows.`;
    overflow.hidden = found.length <= MAX_ROWS;
  }

  function heading(column) {
    let direction = 1;
    const order = (a, b) => (typeof a === "number" && typeof b === "number" ? a - b
      : String(a ?? "").localeCompare(String(b ?? ""), "zh", { numeric: true }));
    const onclick = () => {
      direction = -direction;
      rows = [...rows].sort((a, b) => direction * order(column.value(a), column.value(b)));
      fill();
    };
    return element("th", { className: kind(column), onclick }, column.name);
  }

  filter.oninput = fill;
  fill();
  const grid = element("table", {}, element("thead", {}, element("tr", {}, columns.map(heading))), body);
  const box = element("div", { className: "scroll" }, grid);
  return element("div", {}, rows.length > 20 && filter, box, overflow);
}

const pairsTable = (names, pairs) =>
  table([{ name: names[0], value: (p) => p[0] }, { name: names[1], value: (p) => p[1], prose: true }], pairs);

// Appends an empty chart with its button. `draw` fills it, and may do so again.
function chart(parent, filename) {
  const node = element("div", { className: "chart" });
  const image = { format: "svg", filename, width: null, height: null };
  const save = element("button", { onclick: () => Plotly.downloadImage(node, image) }, "Save as SVG");
  parent.append(save, node);
  const config = { displaylogo: false, responsive: true, toImageButtonOptions: image,
    modeBarButtons: [["zoom2d", "pan2d", "resetScale2d", "toImage"]] };
  const base = { height: 400, margin: { t: 24, r: 16, b: 48, l: 56 },
    font: { family: getComputedStyle(document.body).fontFamily, color: "#1c2430" } };
  return { save, draw: (traces, layout) => Plotly.react(node, traces, { ...base, ...layout }, config) };
}

const axis = (text, rest) => ({ title: { text, standoff: 12 }, automargin: true, zeroline: false, ...rest });

// Classes are placed by number, since Plotly would take a name such as 007 or 2024-01 for a value.
const namedAxis = (text, names, rest) =>
  axis(text, { tickvals: names.map((_, i) => i), ticktext: names.map((name) => label(shorten(name))),
    showgrid: false, ticks: "", ...rest });
