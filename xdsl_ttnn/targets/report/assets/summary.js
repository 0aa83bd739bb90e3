// The top of the page: before and after, the costliest things left, and the checker's findings.

const LISTED_PROBLEMS = 100;
const diagnostics = functions.flatMap((fn) => fn.diagnostics);
const errors = diagnostics.filter((found) => found.severity === "error");
const warnings = diagnostics.filter((found) => found.severity !== "error");
const spills = data.rankings.find((ranking) => ranking.title === "Spills");
const hasOverride = (row) => row.runnersUp.some(([, , ...override]) => override.length);
const planned = functions.some((fn) => fn.policy !== "input");

function showHeader() {
  const distinct = (describe) => [...new Set(functions.map(describe))].join(", ");
  document.title = byId("title").textContent = visible(data.file) || "Memory plan";
  byId("subtitle").textContent = !functions.length ? "No function here runs on a device." : [
    planned ? `Planned by ${distinct((fn) => fn.policy)}` : "As the file has it",
    distinct(({ chip }) => `${chip.arch}, ${chip.rows}x${chip.columns} cores`),
    counted(rows.length, "step") + (functions.length > 1 ? ` in ${functions.length} functions` : ""),
  ].join(" · ");
  const doubts = warnings.length ? `, ${counted(warnings.length, "warning")}` : "";
  byId("verdict").append(errors.length
    ? element("b", "error", `Fails the memory check: ${counted(errors.length, "error")}${doubts}`)
    : element("b", doubts ? "warning" : "better", `The memory check finds no fault${doubts}`));
}

function showFigures() {
  const compared = planned || JSON.stringify(data.before) !== JSON.stringify(data.after);
  const gap = (f) => (data.bound ? percent(f.estimated_us / data.bound - 1) : "unknown");
  const capacity = Math.max(0, ...functions.map(({ chip }) => chip.l1_top - chip.l1_base));
  const lines = [
    ["Estimated time", (f) => microseconds(f.estimated_us)],
    ["DRAM traffic, weights aside", (f) => megabytes(f.dram_bytes)],
    ["Ops in L1", (f) => `${whole(f.ops_in_l1)} of ${whole(f.ops)}`],
    ["Ops sharded", (f) => `${whole(f.ops_sharded)} of ${whole(f.ops)}`],
    ["Peak L1 a core", (f) => element("span", f.l1_peak > capacity && "error", `${whole(f.l1_peak)} B`)],
    [`Gap to the bound${data.bound ? ` of ${microseconds(data.bound)}` : ""}`, gap],
  ];
  const headings = compared ? ["Before", "After"] : ["As it is"];
  byId("figures").append(
    element("tr", "", element("th"), ...headings.map((text) => element("th", "number", text))),
    ...lines.map(([label, figure]) => element("tr", "",
      element("td", "", label),
      compared && element("td", "number", figure(data.before)),
      element("td", "number now", figure(data.after)))));
  byId("note").textContent = `${data.note} No plan over the calls that any option offers beats the bound.`;
}

/** What sections.py wrote: each is a sentence, which opens to its table if it has one. */
function showSections() {
  for (const [sentence, tone, table] of data.sections) {
    const said = element("b", tone, visible(sentence));
    const lines = table.map((cells) =>
      element("tr", "", ...cells.map((cell) => element("td", "", visible(cell)))));
    byId("sections").append(table.length
      ? element("details", "", element("summary", "", said), element("table", "", ...lines))
      : element("p", "", said));
  }
  byId("sections").hidden = !data.sections.length;
}

function showWorstSpill() {
  const [worst] = spills.costs;
  if (!worst) {
    byId("worst-spill").append("No op's result is spilled to DRAM and read back.");
    return;
  }
  const [id, count, , bytes] = worst;
  const [row, maker] = [rows[id], rows[id].copyOf ?? rows[id]];
  const others = count > 1 ? ` and ${counted(count - 1, "equal step")}, in all` : ",";
  byId("worst-spill").append(
    element("b", "", "Worst spill: "), rowLink(row, shortened(row.label, 60)),
    row.label.endsWith(maker.label) ? "" : ` (from ${shortened(maker.label, 60)})`,
    `${others} ${size(bytes)} to DRAM and back`,
    row.temporaries > row.traffic / 2 ? ", mostly for its temporaries." : ".",
    maker.runnersUp.length && !hasOverride(maker) ? " None of its runners-up can be forced." : "");
}

function showRanking(ranking) {
  for (const button of byId("rankings").children) {
    button.setAttribute("aria-pressed", button.ranking === ranking);
  }
  const headings = [["", "Where"], ["", "What"], ["", "Result"], ["number", "Steps × time"],
    ["number", "Est. total"], ["number", "Share"], ["number", "Total DRAM"]];
  byId("costliest").replaceChildren(
    element("tr", "", ...headings.map(([style, text]) => element("th", style, text))),
    ...ranking.costs.map(([id, ...totals]) => costLine(rows[id], ...totals)));
  markCost(chosen.row);
}

function costLine(row, count, time, bytes) {
  const what = row.role === "op" ? row.kind : `${row.kind}: ${row.role}`;
  const wide = (text, content) => Object.assign(element("td", "wide", content), { title: text });
  const line = element("tr", "",
    wide(row.label, rowLink(row)),
    wide(what, what),
    element("td", "", swatch(row.place.colour), row.place.label),
    element("td", "number quiet", count > 1 && `${whole(count)} × ${microseconds(time / count)}`),
    element("td", "number", microseconds(time)),
    element("td", "number", percent(time / (data.after.estimated_us || 1))),
    element("td", "number", bytes && size(bytes)));
  line.dataset.row = row.id;
  line.onclick = () => choose(row);
  return line;
}

function markCost(row) {
  for (const line of byId("costliest").children) {
    line.classList.toggle("chosen", line.dataset.row === `${row?.id}`);
  }
}

function showRankings() {
  for (const [index, ranking] of data.rankings.entries()) {
    const button = element("button", "", ranking.title, index && ` (${whole(ranking.count)})`);
    Object.assign(button, { ranking, disabled: !ranking.count });
    button.onclick = () => showRanking(ranking);
    byId("rankings").append(button);
  }
  showRanking(data.rankings[0]);
  onChoice(markCost);
}

/** Findings with the same words are listed once, at the first of them. */
function problemList(findings) {
  const alike = new Map();
  for (const found of findings) {
    if (!alike.has(found.message)) alike.set(found.message, []);
    alike.get(found.message).push(found);
  }
  const items = [...alike.values()].slice(0, LISTED_PROBLEMS).map(([first, ...others]) => {
    const place = first.row ? rowLink(first.row, shortened(first.row.label, 60)) : `@${first.fn.name}`;
    const more = others.length && element("span", "quiet", ` (and at ${others.length} more)`);
    return element("li", "", place, first.line && `, line ${first.line}`, `: ${first.message}`, more);
  });
  const unlisted = alike.size - items.length;
  const rest = unlisted && element("li", "quiet", `${unlisted} more: search the ops for them.`);
  return element("ul", "", ...items, rest);
}

function showProblems() {
  for (const [severity, findings] of [["error", errors], ["warning", warnings]]) {
    if (!findings.length) continue;
    const heading = element("summary", severity, counted(findings.length, severity));
    const group = element("details", "", heading, problemList(findings));
    group.open = severity === "error";
    byId("problems").append(group);
    byId("problems").hidden = false;
  }
}

function startSummary() {
  showHeader();
  showSections();
  showFigures();
  showWorstSpill();
  showRankings();
  showProblems();
}
