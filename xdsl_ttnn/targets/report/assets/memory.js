// L1 over time: tensors and temporaries hang from the top, circular buffers rise from the bottom.
// A step's programs share its column, side by side, so what overlaps here clashes.

const TEMPORARY = "#d8c9a3";
const CIRCULAR = "#6d7a8a99";

const clashes = (found) => found.message.includes(" clashes in L1");
const overflows = (found) => found.message.includes(" overflows L1");

/** The place on the axis of steps that follows this many of a step's programs. */
const afterLaunches = (row, count) =>
  row.left + (row.right - row.left) * Math.min(1, count / Math.max(1, row.launches.length));

const spanExtent = (span) =>
  ({ left: afterLaunches(span.first, span.start), right: afterLaunches(span.last, span.end) });
const launchExtent = (row, index) =>
  ({ left: afterLaunches(row, index), right: afterLaunches(row, index + 1) });

function fillAddresses(pen, extent, low, high) {
  const [top, bottom] = [addressPixel(high), addressPixel(low)];
  if (top === bottom) return; // outside the addresses in view
  const inset = (extent.right - extent.left) * stepPixels() > 4 ? 0.5 : 0;
  fillColumns(pen, extent, extent, top, Math.max(1.5, bottom - top - 0.5), inset);
}

function paintSpan(pen, span) {
  const extent = spanExtent(span);
  pen.fillStyle = span.tensor?.place.colour ?? TEMPORARY;
  fillAddresses(pen, extent, span.address, span.address + span.size);
  const [top, bottom] = [addressPixel(span.address + span.size), addressPixel(span.address)];
  const left = Math.max(GUTTER, toPixel(extent.left));
  const letters = Math.floor((Math.min(pen.width, toPixel(extent.right)) - left - 6) / 6.5);
  if (span.tensor && bottom - top >= 13 && letters >= 10) {
    pen.fillStyle = span.tensor.place === PLACES.interleaved ? INK : "#fff";
    pen.fillText(shortened(spanName(span), letters), left + 3, (top + bottom) / 2 + 4);
  }
}

function outlineSpan(pen, span) {
  const { left, right } = spanExtent(span);
  const [top, bottom] = [addressPixel(span.address + span.size), addressPixel(span.address)];
  pen.strokeStyle = INK;
  if (top < bottom) pen.strokeRect(toPixel(left), top, (right - left) * stepPixels(), bottom - top);
}

function paintCircular(pen, row) {
  const base = view.fn.chip.l1_base;
  const programs = row.diagnostics.some(clashes) ? programsOf(row) : row.launches;
  for (const [index, { circular, free }] of programs.entries()) {
    pen.fillStyle = free < 0 ? `${row.faulty ? FAULT : DOUBT}99` : CIRCULAR;
    if (circular) fillAddresses(pen, launchExtent(row, index), base, base + circular);
  }
}

function paintFault(pen, row) {
  const found = row.diagnostics;
  const word = found.some(clashes) ? "clash" : found.some(overflows) ? "overflow" : "fault";
  if (word === "fault" && !row.faulty) return;
  const x = toPixel(row.middle);
  const half = Math.max(2, stepPixels() / 2);
  pen.fillStyle = pen.strokeStyle = row.faulty ? FAULT : DOUBT;
  pen.strokeRect(x - half, MEMORY_TOP, 2 * half, pen.height - MEMORY_TOP - MEMORY_BOTTOM);
  const text = `▼ ${row.faulty ? word : `possible ${word}`}`;
  if (x - 5 > pen.labelledTo) {
    const width = pen.measureText(text).width;
    const flipped = x + width > pen.width;
    pen.fillText(flipped ? `${text.slice(2)} ▼` : text, flipped ? x + 5 - width : x - 5, 10);
    pen.labelledTo = x + width;
  }
}

function paintMemory() {
  const pen = blank(byId("memory"));
  const [shown, spans] = [rowsInView(), spansInView()];
  layOutAddresses();
  paintAddresses(pen);
  clipToPlot(pen);
  paintChosenColumn(pen, chosen.row.diagnostics.some(clashes) ? MEMORY_TOP : pen.height);
  paintFold(pen);
  for (const span of spans) paintSpan(pen, span);
  for (const row of shown) paintCircular(pen, row);
  pen.lineWidth = 1.5;
  for (const span of spans) if (span.tensor && span.first === chosen.row) outlineSpan(pen, span);
  pen.labelledTo = 0;
  for (const row of shown) paintFault(pen, row);
  if (!view.fn.spans.length) {
    pen.fillStyle = QUIET;
    pen.fillText("No tensor of this function is in L1.", GUTTER + 8, MEMORY_TOP + 18);
  }
}

function pointedInMemory(x, y) {
  const row = rowAt(x);
  const program = programsOf(row).findLast(({ index }) => afterLaunches(row, index) <= x);
  const span = (program?.spans ?? spansAt(row)).findLast(
    (each) => addressPixel(each.address + each.size) - 1 <= y && y <= addressPixel(each.address) + 1);
  if (!span || row.faulty) {
    return { row, tip: [...rowTip(row), ...(program ? [programName(program), circularText(program)] : [])] };
  }
  const tip = [
    shortened(spanName(span), 80),
    span.tensor && `${span.tensor.type} in ${span.tensor.placement}`,
    `${whole(span.size)} B a core at ${hex(span.address)}`,
    `steps ${span.first.step + 1} to ${span.last.step + 1}`,
  ];
  return { row: span.first, tip };
}

function startMemory() {
  const entries = [
    ...Object.values(PLACES).filter((place) => place !== PLACES.elsewhere)
      .map((place) => [place.colour, place.label]),
    [TEMPORARY, "temporary"], [CIRCULAR, "circular buffers"], [FAULT, "clash"],
  ];
  byId("memory-legend").append(
    ...entries.map(([colour, label]) => element("span", "", swatch(colour), label)));
  startAddresses();
  addChart(byId("memory"), paintMemory, pointedInMemory, panAddresses);
}
