// L1 over time: tensors and temporaries hang from the top, circular buffers rise from the bottom.

const TEMPORARY = "#d8c9a3";
const CIRCULAR = "#6d7a8a99";
const MEMORY_TOP = 14; // pixels, for the marks of faults
const MEMORY_BOTTOM = 6;
const ADDRESS_TICK = 0x40000;

function addressPixel(address) {
  const { l1_base: base, l1_top: top } = view.fn.chip;
  const height = byId("memory").clientHeight - MEMORY_TOP - MEMORY_BOTTOM;
  return MEMORY_TOP + ((top - Math.min(address, top)) / (top - base)) * height;
}

const spansAt = (row) =>
  row.fn.spans.filter((span) => span.first.step <= row.step && row.step <= span.last.step);
const clashes = (found) => found.message.includes(" clashes in L1");
const overflows = (found) => found.message.includes(" overflows L1");

function spanName(span) {
  if (!span.tensor) return `a temporary of ${span.first.label}`;
  return valueName(span.first.fn, span.value);
}

function paintAddresses(pen) {
  const { l1_base: base, l1_top: top } = view.fn.chip;
  const ticks = [base, top];
  const tick = ADDRESS_TICK * Math.ceil(top / ADDRESS_TICK / 8);
  for (let address = tick; address < top - tick / 3; address += tick) {
    if (address > base + tick / 3) ticks.push(address);
  }
  pen.textAlign = "right";
  for (const address of ticks) {
    const y = Math.round(addressPixel(address));
    pen.fillStyle = QUIET;
    pen.fillText(hex(address), GUTTER - 5, y + 4);
    pen.fillStyle = "#e6eaef";
    pen.fillRect(GUTTER, y, pen.width, 1);
  }
  pen.textAlign = "left";
}

function paintSpan(pen, span, y) {
  const [top, bottom] = [y(span.address + span.size), y(span.address)];
  const height = Math.max(1.5, bottom - top - 0.5);
  pen.fillStyle = span.tensor?.place.colour ?? TEMPORARY;
  fillColumns(pen, span.first, span.last, top, height, stepPixels() > 4 ? 0.5 : 0);
  const left = Math.max(GUTTER, toPixel(span.first.left));
  const letters = Math.floor((Math.min(pen.width, toPixel(span.last.right)) - left - 6) / 6.5);
  if (span.tensor && height >= 13 && letters >= 10) {
    pen.fillStyle = span.tensor.place === PLACES.interleaved ? INK : "#fff";
    pen.fillText(shortened(spanName(span), letters), left + 3, top + height / 2 + 4);
  }
}

function outlineSpan(pen, span, y) {
  const [left, top] = [toPixel(span.first.left), y(span.address + span.size)];
  pen.strokeStyle = INK;
  pen.strokeRect(left, top, toPixel(span.last.right) - left, y(span.address) - top);
}

/** Only the checker says what clashes: buffers of one step may overlap here, yet take turns. */
function paintFault(pen, row, y) {
  const found = row.diagnostics;
  const word = found.some(clashes) ? "clash" : found.some(overflows) ? "overflow" : "fault";
  if (word === "fault" && !row.faulty) return;
  const x = toPixel(row.middle);
  const half = Math.max(2, stepPixels() / 2);
  pen.fillStyle = pen.strokeStyle = row.faulty ? FAULT : DOUBT;
  pen.strokeRect(x - half, MEMORY_TOP, 2 * half, pen.height - MEMORY_TOP - MEMORY_BOTTOM);
  if (word === "clash") {
    const [floor, reach] = [0, row.circular].map((bytes) => y(view.fn.chip.l1_base + bytes));
    pen.globalAlpha = 0.45;
    pen.fillRect(x - half, reach, 2 * half, floor - reach);
    pen.globalAlpha = 1;
  }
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
  const { l1_base: base, l1_top: top } = view.fn.chip;
  const [ceiling, floor] = [addressPixel(top), addressPixel(base)];
  const y = (address) => floor + (Math.min(address, top) - base) * (ceiling - floor) / (top - base);
  const shown = rowsInView();
  const spans = view.fn.spans.filter(
    (span) => span.last.step >= shown[0].step && span.first.step <= shown.at(-1).step);
  paintAddresses(pen);
  clipToPlot(pen);
  paintChosenColumn(pen, chosen.row.diagnostics.some(clashes) ? MEMORY_TOP : pen.height);
  for (const span of spans) if (!span.tensor) paintSpan(pen, span, y);
  for (const span of spans) if (span.tensor) paintSpan(pen, span, y);
  pen.fillStyle = CIRCULAR;
  for (const row of shown.filter((each) => each.circular && !each.diagnostics.some(clashes))) {
    const reach = y(base + row.circular);
    fillColumns(pen, row, row, reach, Math.max(1, floor - reach), stepPixels() > 4 ? 0.5 : 0);
  }
  pen.lineWidth = 1.5;
  for (const span of spans) if (span.tensor && span.first === chosen.row) outlineSpan(pen, span, y);
  pen.labelledTo = 0;
  for (const row of shown) paintFault(pen, row, y);
  if (!view.fn.spans.length) {
    pen.fillStyle = QUIET;
    pen.fillText("No tensor of this function is in L1.", GUTTER + 8, MEMORY_TOP + 18);
  }
}

function pointedInMemory(x, y) {
  const row = rowAt(x);
  const span = spansAt(row).findLast(
    (each) => addressPixel(each.address + each.size) <= y && y <= addressPixel(each.address) + 1);
  if (!span || row.faulty) {
    return { row, tip: [...rowTip(row), row.circular && circularText(row)] };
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
    ...Object.values(PLACES).map((place) => [place.colour, place.label]),
    [TEMPORARY, "temporary"], [CIRCULAR, "circular buffers"], [FAULT, "clash"],
  ];
  const legend = byId("memory-legend");
  legend.append(...entries.map(([colour, label]) => element("span", "", swatch(colour), label)));
  legend.title = "An op may run several programs in turn. Its column holds all their temporaries " +
    "and the largest circular buffers, so an overlap is a clash only where it is marked.";
  addChart(byId("memory"), paintMemory, pointedInMemory);
}
