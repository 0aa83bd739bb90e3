// The chosen op: its cores, the reason for its placement, its runners-up and their overrides.

const COPIED_MILLISECONDS = 1500;
const BUSY_CORE = "#aab4c1";

const placed = (tensor) => [swatch(tensor.place.colour), tensor.placement];

/** Which cores to fill, in what colour, and what that means. */
function coreUse(row) {
  const sharded = [...row.call.results, ...row.call.operands].find((tensor) => tensor.cores.length);
  if (row.place === PLACES.interleaved) {
    return [() => true, row.place.colour, "Its result is interleaved over the L1 of every core."];
  }
  if (sharded) {
    const holds = (x, y) =>
      sharded.cores.some(([x0, y0, x1, y1]) => x0 <= x && x <= x1 && y0 <= y && y <= y1);
    const whose = row.call.results.includes(sharded) ? "result" : "operand";
    return [holds, sharded.place.colour, `These cores hold the shards of its ${whose}.`];
  }
  const busy = Math.max(0, ...row.launches.map(({ kind, cores }) => (kind ? cores : 0)));
  const meaning = busy ? "This many cores get work; the library chooses which." : "";
  const works = (x, y) => y * row.fn.chip.columns + x < busy;
  return [works, BUSY_CORE, `No core holds its result. ${meaning}`];
}

function coreGrid(row) {
  const { rows: height, columns: width } = row.fn.chip;
  const [isUsed, colour, meaning] = coreUse(row);
  const grid = element("div", "chip");
  grid.style.gridTemplateColumns = `repeat(${width}, auto)`;
  for (let index = 0; index < height * width; index++) {
    const [x, y] = [index % width, Math.floor(index / width)];
    const core = element("i", isUsed(x, y) ? "used" : "");
    if (core.className) core.style.background = colour;
    grid.append(Object.assign(core, { title: `core x=${x}, y=${y}` }));
  }
  return element("div", "cores", grid, element("div", "", meaning));
}

let copiedTimer;

function resetCopyButtons() {
  clearTimeout(copiedTimer);
  for (const button of document.querySelectorAll(".override button")) button.textContent = "Copy";
}

/** A reason names other ops by their results, such as %12. Those become links. */
function withLinks(text, fn) {
  return text.split(/(%\w+)/).map((part) => {
    const row = part.startsWith("%") && fn.rows.find((each) => each.ssa === part);
    return row ? Object.assign(rowLink(row, part), { title: row.label }) : part;
  });
}

function overrideBox(text) {
  const code = element("code", "", text);
  const button = element("button", "", "Copy");
  button.onclick = async () => {
    getSelection().selectAllChildren(code);
    let outcome = "Copied";
    try {
      await navigator.clipboard.writeText(text);
    } catch {
      outcome = "Press Ctrl+C";
    }
    resetCopyButtons();
    button.textContent = outcome;
    copiedTimer = setTimeout(resetCopyButtons, COPIED_MILLISECONDS);
  };
  return element("div", "override", code, button);
}

function runnerUp(row, [call, why, ...override]) {
  const [result] = calls[call].results;
  const text = override.map((part) => strings[part]).join(`=${row.handle}=`);
  return element("div", "runner-up",
    element("div", "", ...(result ? placed(result) : [])),
    element("div", "quiet", ...withLinks(strings[why], row.fn)),
    text ? overrideBox(text) : hasOverride(row) && element("div", "", "This one cannot be forced."));
}

function alternatives(row) {
  const how = element("p", "quiet", "To force one, add its line to the optimizer's options: ",
    element("code", "", "--ttnn-optimizer='…'"));
  if (row.runnersUp.length) {
    const cause = row.handle ? "None of these can be forced" : "No name picks out this op alone";
    const none = element("p", "", `${cause}, so there is no override to copy.`);
    const others = row.runnersUp.map((each) => runnerUp(row, each));
    return [heading("Runners-up"), hasOverride(row) ? how : none, ...others];
  }
  if (!row.handle) return [];
  const hint = planned ? "" : "Run with --ttnn-optimizer to see runners-up. ";
  return [
    heading("Override"),
    element("p", "quiet", `${hint}This option keeps the result where it is; edit it to move it.`),
    overrideBox(`override-output-layout=${row.handle}=${row.result.spelling}`),
  ];
}

/** A move has no choice of its own: it follows from where its tensor is made and read. */
function reasons(row) {
  const maker = row.copyOf;
  const isMove = maker || !row.reason;
  const wanted = row.readers.length ? ["for ", rowLink(row.readers[0])] : ["for the function's result"];
  const from = row.call.operands[0]?.placement;
  return [
    heading("Why"),
    !maker && row.reason && element("p", "reason", ...withLinks(row.reason, row.fn)),
    isMove && from && element("p", "", `Brings the tensor from ${from}, `, ...wanted, "."),
    maker?.reason && element("p", "reason", rowLink(maker), ` makes it: ${maker.reason}`),
    ...alternatives(maker ?? row),
  ];
}

function neighbours(row) {
  const operand = (value, index) => {
    const [source, tensor] = [row.fn.producers.get(value), row.call.operands[index]];
    const name = valueName(row.fn, value);
    const what = element("span", "quiet", ` ${tensor.type} in ${tensor.placement}`);
    return [source ? rowLink(source, name) : name, what];
  };
  const reader = (other) => [rowLink(other), element("span", "quiet", ` ${other.kind}`)];
  return [
    ...(row.operands.length ? [heading("Reads"), cappedList(row.operands, operand)] : []),
    ...(row.readers.length ? [heading("Read by"), cappedList(row.readers, reader)] : []),
  ];
}

function trafficParts(row) {
  const parts = [
    [row.temporaries, "for its temporaries, written and read back"],
    [row.written, "to write its result"],
    [row.readBack, "for later steps to read that"],
  ];
  return cappedList(parts.filter(([bytes]) => bytes), ([bytes, what]) => [`${size(bytes)} ${what}`]);
}

function finding(found) {
  const notes = found.notes.map((note) => element("li", "", note));
  return element("div", "", element("p", found.severity, `${found.severity}: ${found.message}`),
    notes.length && element("ul", "quiet", ...notes));
}

function showDetails(row) {
  const where = [row.call.op, row.name && row.ssa, row.line && `line ${row.line}`,
    functions.length > 1 && `@${row.fn.name}`, row.role !== "op" && row.role,
    row.chain !== null && `chain ${row.chain}`];
  const traffic = row.traffic ? `, and ${size(row.traffic)} of DRAM traffic:` : ".";
  const title = Object.assign(element("h2", "", row.label), { tabIndex: -1 });
  const isCrowded = row.diagnostics.some(clashes);
  const parts = [
    title,
    element("p", "quiet", where.filter(Boolean).join(" · ")),
    ...row.diagnostics.map(finding),
    ...(isCrowded ? [...inL1(row), heading("Result")] : []),
    ...row.call.results.slice(0, LISTED).map((tensor) =>
      element("p", "", tensor.type, element("br"), ...placed(tensor))),
    element("p", "", `${row.measured === undefined ? "An estimated" : "With launches,"} ${
      microseconds(row.time)}${traffic}`),
    row.traffic && trafficParts(row),
    row.measured !== undefined && element("p", "", `On the card, its kernels took ${
      microseconds(row.measured)}. The formula estimates ${microseconds(row.formula)} for them.`),
    coreGrid(row),
    ...reasons(row),
    ...neighbours(row),
    ...(isCrowded ? [] : inL1(row)),
    ...row.call.configs.flatMap(([key, text]) => [heading(key), element("code", "", text)]),
  ];
  const hadFocus = byId("details").contains(document.activeElement);
  byId("details").replaceChildren(...parts.filter(Boolean));
  if (hadFocus) title.focus({ preventScroll: true }); // the link that was followed is gone
  byId("details").scrollTop = 0;
}
