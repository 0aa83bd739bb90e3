// The table of ops. Only the lines in sight exist as elements.

const LINE_HEIGHT = 22;
const SWATCH_PIXELS = 15;

const roleText = (row) => (row.faulty ? "fault" : row.role === "op" ? "" : row.role);
const longestFunction = largest(functions, (fn) => fn.rows.length);
const nameText = (row) => row.label + (row.fn === longestFunction ? "" : ` in @${row.fn.name}`);

function placementText({ result }) {
  return result ? result.place.label + (result.tiled ? "" : ", RM") : "";
}

// Beside a measured time stands the formula's for the same kernels, with no launches.
const estimate = (row) => row.formula ?? row.time;
const coreCount = (row) => row.result?.coreCount ?? 0;

// A column with a `share` divides the width that the others leave. Those are never cut off.
const COLUMNS = [
  { title: "Step", number: (row) => row.id, text: (row) => whole(row.step + 1), rising: true },
  { title: "Name", text: nameText, share: 3 },
  { title: "Op", text: (row) => row.kind, share: 2 },
  { title: "Role", text: roleText },
  { title: "Result", text: (row) => row.result?.type ?? "" },
  { title: "Placement", text: placementText, coloured: true, hint: "RM: row major" },
  { title: "Cores", number: coreCount, text: (row) => `${coreCount(row) || ""}` },
  { title: "Chain", number: (row) => row.chain ?? -1, text: (row) => `${row.chain ?? ""}` },
  { title: "Est. time", number: estimate, text: (row) => microseconds(estimate(row)) },
  { title: "DRAM", number: (row) => row.traffic, text: (row) => row.traffic ? size(row.traffic) : "" },
];

const miss = (row) => (row.measured === undefined ? 0 : row.measured - row.formula);
const ifMeasured = (text) => (row) => (row.measured === undefined ? "" : text(row));
if (rows.some((row) => row.measured !== undefined)) {
  COLUMNS.splice(-1, 0, {
    title: "Measured", hint: "Its kernels on the card, without their launches",
    number: (row) => row.measured ?? -1, text: ifMeasured((row) => microseconds(row.measured)),
  }, {
    title: "Miss", hint: "Measured, less the formula's estimate of the same kernels",
    number: (row) => Math.abs(miss(row)),
    text: ifMeasured((row) => (miss(row) < 0 ? "−" : "+") + microseconds(Math.abs(miss(row)))),
  });
}

/** Lines come and go, so the browser cannot size the columns: this measures all their texts. */
function sizeColumns() {
  const pen = element("canvas").getContext("2d");
  const { fontSize, fontFamily } = getComputedStyle(byId("table"));
  pen.font = `${fontSize} ${fontFamily}`;
  const track = (column, index) => {
    if (column.share) return `minmax(${30 * column.share}px, ${column.share}fr)`;
    const widths = [...new Set(rows.map(column.text))].map((text) => pen.measureText(text).width);
    const title = byId("columns").children[index].firstChild.offsetWidth;
    const widest = largest(widths, (width) => width) + (column.coloured ? SWATCH_PIXELS : 0);
    return `${Math.ceil(Math.max(title, widest)) + 1}px`;
  };
  byId("table").style.setProperty("--columns", COLUMNS.map(track).join(" "));
}

const listing = { rows, column: COLUMNS[0], rising: true };

function searchText(row) {
  const found = row.diagnostics.flatMap((each) => [each.severity, each.message]);
  const words = [nameText(row), row.call.op, row.role, roleText(row), row.result?.type,
    row.result?.placement, placementText(row), row.result?.tiled === 0 && "row major",
    coreCount(row) && counted(coreCount(row), "core"), ...found];
  return words.filter(Boolean).join(" ").toLowerCase();
}

/** `%12` finds that result alone, and not `%120`. */
function matches(row, word) {
  if (row.ssa.toLowerCase() === word) return true;
  return !/^%\d+$/.test(word) && (row.searchText ??= searchText(row)).includes(word);
}

function listRows() {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const { number, text } = listing.column;
  const collate = new Intl.Collator("en", { numeric: true }).compare;
  const order = number ? (a, b) => number(a) - number(b) : (a, b) => collate(text(a), text(b));
  listing.rows = rows.filter((row) => words.every((word) => matches(row, word)));
  listing.rows.sort(listing.rising ? order : (a, b) => order(b, a));
  for (const [index, heading] of [...byId("columns").children].entries()) {
    const direction = listing.rising ? "ascending" : "descending";
    heading.ariaSort = COLUMNS[index] === listing.column ? direction : "none";
  }
  byId("matches").textContent = `${whole(listing.rows.length)} of ${whole(rows.length)}`;
  byId("lines").style.height = `${listing.rows.length * LINE_HEIGHT}px`;
  byId("table").ariaRowCount = listing.rows.length + 1;
  byId("table").scrollTop = 0;
  showLines();
}

function tableLine(row, index) {
  const cells = COLUMNS.map((column) => {
    const mark = column.coloured && row.result && swatch(row.place.colour);
    const cell = element("span", column.number ? "number" : "", mark, column.text(row));
    return Object.assign(cell, { role: "gridcell", title: column.text(row) });
  });
  const line = element("div", row.faulty ? "line error" : "line", ...cells);
  Object.assign(line, { role: "row", ariaRowIndex: index + 2, ariaSelected: row === chosen.row });
  line.style.top = `${index * LINE_HEIGHT}px`;
  line.onclick = () => choose(row);
  return line;
}

function showLines() {
  const table = byId("table");
  const first = Math.max(0, Math.floor(table.scrollTop / LINE_HEIGHT) - 4);
  const shown = listing.rows.slice(first, first + Math.ceil(table.clientHeight / LINE_HEIGHT) + 8);
  byId("lines").replaceChildren(...shown.map((row, offset) => tableLine(row, first + offset)));
}

function scrollToLine(row) {
  if (!listing.rows.includes(row)) {
    byId("search").value = "";
    listRows();
  }
  const table = byId("table");
  const top = listing.rows.indexOf(row) * LINE_HEIGHT;
  const room = table.clientHeight - 2 * LINE_HEIGHT;
  if (top < table.scrollTop || top > table.scrollTop + room) {
    table.scrollTop = top - Math.floor(room / LINE_HEIGHT / 2) * LINE_HEIGHT;
  }
  showLines();
}

function startTable() {
  for (const column of COLUMNS) {
    const button = element("button", "", column.title);
    button.onclick = () => {
      const firstWay = column.rising ?? !column.number;
      listing.rising = column === listing.column ? !listing.rising : firstWay;
      listing.column = column;
      listRows();
    };
    const heading = element("span", column.number ? "number" : "", button);
    byId("columns").append(Object.assign(heading, { role: "columnheader", title: column.hint ?? "" }));
  }
  byId("search").oninput = listRows;
  byId("search").onkeydown = (event) => {
    if (event.key === "Enter" && listing.rows.length) choose(listing.rows[0]);
  };
  byId("table").onscroll = showLines;
  const pageLength = () => Math.floor(byId("table").clientHeight / LINE_HEIGHT) - 2;
  onKeys(byId("table"), listKeys(() => listing.rows, pageLength, ["ArrowUp", "ArrowDown"]));
  listRows();
  sizeColumns();
  onChoice(scrollToLine);
}
