// The data that data.py packed, what is chosen, and the helpers that every view uses.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);

const PLACES = {
  height_sharded: { label: "height sharded", colour: "#2f7ed8" },
  width_sharded: { label: "width sharded", colour: "#12a07c" },
  block_sharded: { label: "block sharded", colour: "#9263cf" },
  interleaved: { label: "L1 interleaved", colour: "#7fcfe6" },
  dram: { label: "DRAM", colour: "#ec9324" },
  elsewhere: { label: "host or none", colour: "#98a2af" },
};
const INK = "#1c2430";
const QUIET = "#5b6675";
const FAULT = "#c8102e";
const DOUBT = "#b98100";
const LISTED = 12; // items of a list in the panel
const IDLE_WIDTH = 0.15; // of a step that only names weights, where any other step has 1

/** Control and direction marks in a name are shown, so that they cannot disguise it. */
const visible = (text) => text.replace(/\p{C}/gu, (c) => `\\u{${c.codePointAt(0).toString(16)}}`);
const strings = data.strings.map(visible);

const tensors = data.tensors.map(([type, placement, place, spelling, tiled, cores]) => ({
  type: strings[type],
  placement: strings[placement],
  place: PLACES[strings[place]] ?? PLACES.elsewhere,
  spelling: strings[spelling],
  tiled,
  cores,
  coreCount: cores.reduce((sum, [x0, y0, x1, y1]) => sum + (x1 - x0 + 1) * (y1 - y0 + 1), 0),
}));

const calls = data.calls.map(([op, operands, results, configs]) => ({
  op: strings[op],
  operands: operands.map((index) => tensors[index]),
  results: results.map((index) => tensors[index]),
  configs: configs.map((pair) => pair.map((index) => strings[index])),
}));

const launches = data.launches.map((some) =>
  some.map(([kind, cores, circular]) => ({ kind, cores, circular })));

const rows = [];
const functions = data.functions.map(unpackFunction);

function unpackFunction(packed) {
  const fn = { ...packed, name: visible(packed.name), producers: new Map(), rows: [], width: 0 };
  for (const packedRow of packed.rows) unpackRow(packedRow, fn);
  fn.spans = packed.spans.map(([address, size, first, start, last, end, value, tensor]) => ({
    address, size, value, start, end: end ?? Infinity,
    first: fn.rows[first], last: fn.rows[last], tensor: tensors[tensor],
  })).filter((span) => span.first);
  fn.diagnostics = packed.diagnostics.map(([severity, message, line, step, notes]) => ({
    severity, line, fn, message: strings[message], row: fn.rows[step],
    notes: notes.map((note) => strings[note]),
  }));
  for (const found of fn.diagnostics.filter((each) => each.row)) {
    found.row.diagnostics.push(found);
    found.row.faulty ||= found.severity === "error";
  }
  return fn;
}

function unpackRow(packed, fn) {
  const [call, role, name, ssa, line, operands, results, copyOf, chain, time,
    [temporaries = 0, written = 0, readBack = 0], faulty, launched, reason, runnersUp, handle,
    formula, measured] = packed;
  const row = {
    id: rows.length, step: fn.rows.length, fn, line, operands, results, chain,
    formula, measured, time, temporaries, written, readBack, traffic: temporaries + written + readBack,
    call: calls[call], role: strings[role], name: strings[name], ssa: strings[ssa],
    copyOf: rows[copyOf], faulty: Boolean(faulty), launches: launches[launched],
    reason: strings[reason], runnersUp: data.runnersUp[runnersUp], handle: strings[handle],
    sources: [...new Set(operands.map((value) => fn.producers.get(value)))].filter(Boolean),
    readers: [], diagnostics: [],
  };
  row.circular = largest(row.launches, (launch) => launch.circular)?.circular ?? 0;
  row.result = row.call.results[0];
  row.place = row.result?.place ?? PLACES.elsewhere;
  row.kind = row.call.op.replace(/^ttnn\./, "");
  const copied = operands.length && (row.copyOf?.label ?? valueName(fn, operands[0]));
  row.label = row.name || row.ssa || (!row.reason && copied ? `copy of ${copied}` : row.kind);
  row.constant = row.role === "no program" && !row.sources.length;
  row.left = fn.width;
  row.right = fn.width += row.constant ? IDLE_WIDTH : 1;
  row.middle = (row.left + row.right) / 2;
  for (const source of row.sources) source.readers.push(row);
  for (const value of results) fn.producers.set(value, row);
  fn.rows.push(row);
  rows.push(row);
}

function valueName(fn, value) {
  const row = fn.producers.get(value);
  if (!row) return strings[fn.arguments[value]] || `argument ${value}`;
  return row.results.length > 1 ? `${row.label}#${row.results.indexOf(value)}` : row.label;
}

const chosen = { row: null, listeners: [] };
const onChoice = (listener) => chosen.listeners.push(listener);

function choose(row) {
  chosen.row = row;
  for (const listener of chosen.listeners) listener(row);
}

/** Children that are strings become text nodes: no view ever builds markup from text. */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter((child) => child));
  return made;
}

const heading = (text) => element("h3", "", text);

function cappedList(items, describe) {
  const shown = items.slice(0, LISTED).map(describe).map((parts) => element("li", "", ...parts));
  const rest = items.length - shown.length;
  return element("ul", "", ...shown, rest && element("li", "quiet", `and ${whole(rest)} more`));
}

/** `actions` has a function for each key. With Alt or Ctrl, a key is the browser's. */
function onKeys(target, actions) {
  target.addEventListener("keydown", (event) => {
    if (event.altKey || event.ctrlKey || event.metaKey || !actions[event.key]) return;
    event.preventDefault();
    actions[event.key](event);
  });
}

/** The keys that move the choice through a list of rows. `list` and `pageLength` are functions. */
function listKeys(list, pageLength, [back, forward]) {
  const by = (count) => () => {
    const row = list()[clamp(list().indexOf(chosen.row) + count(), 0, list().length - 1)];
    if (row) choose(row);
  };
  return {
    [back]: by(() => -1), PageUp: by(() => -pageLength()), Home: by(() => -Infinity),
    [forward]: by(() => 1), PageDown: by(pageLength), End: by(() => Infinity),
  };
}

function rowLink(row, text = row.label) {
  const link = element("a", "", text);
  link.href = `#op-${row.id}`;
  link.onclick = (event) => {
    event.preventDefault();
    choose(row);
  };
  return link;
}

function swatch(colour) {
  const made = element("span", "swatch");
  made.style.background = colour;
  return made;
}

const decimals = [0, 1, 2].map((digits) =>
  new Intl.NumberFormat("en-US", { minimumFractionDigits: digits, maximumFractionDigits: digits }));
const whole = decimals[0].format;
const microseconds = (time) => `${decimals[1].format(time)} µs`;
const megabytes = (bytes) => `${decimals[2].format(bytes / 1e6)} MB`;
const kilobytes = (bytes) => (bytes < 1e3 ? `${whole(bytes)} B` : `${decimals[1].format(bytes / 1e3)} kB`);
const size = (bytes) => (bytes >= 1e5 ? megabytes(bytes) : kilobytes(bytes));
const percent = (share) => `${decimals[1].format(Math.round(share * 1000) / 10 + 0)}%`;
const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
const hex = (address) => `0x${address.toString(16)}`;
const shortened = (text, most) => (text.length > most ? `…${text.slice(1 - most)}` : text);
const clamp = (value, least, most) => Math.max(least, Math.min(value, most));

function largest(items, measure) {
  return items.reduce((best, item) => (measure(item) > measure(best) ? item : best), items[0]);
}
