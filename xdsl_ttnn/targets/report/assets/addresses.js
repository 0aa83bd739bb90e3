// The L1 chart's axis of addresses. Where tensors are small, it folds away what stays free.

const MEMORY_TOP = 14; // pixels, for the marks of faults
const MEMORY_BOTTOM = 6;
const FOLD_PIXELS = 18;
const TICK_PIXELS = 26;
const FEWEST_BYTES = 1024;
const TENSOR_SHARE = 0.75; // of a folded chart's height

// `window` is the reader's choice of addresses, if any. Each of `bands` has one scale.
const axis = { window: null, bands: [] };

function spansInView() {
  const shown = rowsInView();
  return view.fn.spans.filter(
    (span) => span.last.step >= shown[0].step && span.first.step <= shown.at(-1).step);
}

function layOutAddresses() {
  const { l1_base: base, l1_top: ceiling } = view.fn.chip;
  const [top, bottom] = [MEMORY_TOP, byId("memory").clientHeight - MEMORY_BOTTOM];
  const lowest = spansInView().reduce((least, span) => Math.min(least, span.address), ceiling);
  const reach = base + Math.max(FEWEST_BYTES, largest(rowsInView(), (row) => row.circular).circular);
  const tensorsAreSmall = lowest < ceiling && ceiling - lowest < (ceiling - base) / 4;
  if (axis.window || !tensorsAreSmall || lowest <= reach) {
    axis.bands = [{ low: base, high: ceiling, ...axis.window, top, bottom }];
    return;
  }
  const fold = top + Math.round((bottom - top - FOLD_PIXELS) * TENSOR_SHARE);
  axis.bands = [
    { low: lowest, high: ceiling, top, bottom: fold },
    { low: base, high: reach, top: fold + FOLD_PIXELS, bottom },
  ];
}

const bytesPerPixel = ({ low, high, top, bottom }) => (high - low) / (bottom - top);

function addressPixel(address) {
  const band = axis.bands.find(({ low }) => address >= low) ?? axis.bands.at(-1);
  return clamp(band.top + (band.high - address) / bytesPerPixel(band), band.top, band.bottom);
}

function setAddresses(high, bytes) {
  const { l1_base: base, l1_top: ceiling } = view.fn.chip;
  const shown = Math.round(clamp(bytes, FEWEST_BYTES, ceiling - base));
  const upper = Math.round(clamp(high, base + shown, ceiling));
  axis.window = { low: upper - shown, high: upper };
  layOutAddresses();
  repaint();
}

/** Zooms around the chosen op's buffer, or else the top. A folded axis first unfolds. */
function zoomAddresses(factor) {
  const [{ low, high }, folded] = axis.bands;
  const own = view.fn.spans.findLast((span) => span.first === chosen.row);
  const pivot = own ? own.address + own.size / 2 : high;
  const bytes = folded && factor > 1 ? Infinity : (high - low) * factor;
  setAddresses(pivot + bytes / 2, bytes);
}

function panAddresses(pixels) {
  if (!axis.window) return;
  const { low, high } = axis.window;
  setAddresses(high + pixels * bytesPerPixel(axis.bands[0]), high - low);
}

function fitAddresses() {
  axis.window = null;
  repaint();
}

function ticksOf(band) {
  const scale = bytesPerPixel(band);
  const tick = 2 ** Math.ceil(Math.log2(scale * TICK_PIXELS));
  const ticks = [band.low, band.high];
  for (let address = Math.ceil(band.low / tick) * tick; address < band.high; address += tick) {
    if (Math.min(address - band.low, band.high - address) > 12 * scale) ticks.push(address);
  }
  return ticks;
}

function paintAddresses(pen) {
  pen.textAlign = "right";
  for (const address of axis.bands.flatMap(ticksOf)) {
    const y = Math.round(addressPixel(address));
    pen.fillStyle = QUIET;
    pen.fillText(hex(address), GUTTER - 5, y + 4);
    pen.fillStyle = "#e6eaef";
    pen.fillRect(GUTTER, y, pen.width, 1);
  }
  pen.textAlign = "left";
}

function paintFold(pen) {
  const [upper, lower] = axis.bands;
  if (!lower) return;
  pen.fillStyle = "#f3f5f8";
  pen.fillRect(GUTTER, upper.bottom + 1, pen.width, FOLD_PIXELS - 1);
  pen.fillStyle = QUIET;
  const free = `${whole(upper.low - lower.high)} B stay free in these steps and are left out`;
  pen.fillText(`${free}; the two sides differ in scale`, GUTTER + 6, upper.bottom + 13);
}

function startAddresses() {
  byId("addresses-in").onclick = () => zoomAddresses(0.5);
  byId("addresses-out").onclick = () => zoomAddresses(2);
  byId("addresses-fit").onclick = fitAddresses;
  byId("function").addEventListener("change", fitAddresses);
  onKeys(byId("memory"), {
    ArrowUp: (event) => (event.shiftKey ? zoomAddresses(0.5) : panAddresses(40)),
    ArrowDown: (event) => (event.shiftKey ? zoomAddresses(2) : panAddresses(-40)),
    0: fitAddresses,
  });
}
