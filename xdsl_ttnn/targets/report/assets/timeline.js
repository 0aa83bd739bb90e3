// The axis of steps that the L1 chart and the graph share: its window, zooming and pointing.

const GUTTER = 62; // pixels at the left, for addresses
const FEWEST_STEPS = 8;
const STEP_PIXELS = 15; // at first, if the function is too long to show whole
const LEAST_LABELLED_PIXELS = 12;

const view = { fn: null, left: 0, width: 1, painters: [], pending: false };

const plotPixels = () => Math.max(1, byId("memory").clientWidth - GUTTER);
const stepPixels = () => view.pixels / view.width;
const toPixel = (x) => GUTTER + (x - view.left) * stepPixels();
const fromPixel = (pixel) => view.left + (pixel - GUTTER) / stepPixels();

function rowAt(x) {
  const all = view.fn.rows;
  let [low, high] = [0, all.length - 1];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (all[middle].right <= x) low = middle + 1;
    else high = middle;
  }
  return all[low];
}

function rowsInView(margin = 0) {
  const [first, last] = [rowAt(view.left - margin), rowAt(view.left + view.width + margin)];
  return view.fn.rows.slice(first.step, last.step + 1);
}

function setWindow(left, width) {
  view.pixels = plotPixels();
  view.width = Math.min(Math.max(width, FEWEST_STEPS), view.fn.width);
  view.left = clamp(left, 0, view.fn.width - view.width);
  repaint();
}

function repaint() {
  if (!view.pending) requestAnimationFrame(paintViews);
  view.pending = true;
}

function paintViews() {
  view.pending = false;
  const shown = rowsInView();
  byId("range").textContent =
    `steps ${whole(shown[0].step + 1)} to ${whole(shown.at(-1).step + 1)} ` +
    `of ${whole(view.fn.rows.length)}`;
  for (const paint of view.painters) paint();
}

function zoom(factor, around) {
  const row = chosen.row;
  const inView = row.fn === view.fn && row.right > view.left && row.left < view.left + view.width;
  const pivot = around ?? (inView ? row.middle : view.left + view.width / 2);
  const width = clamp(view.width * factor, Math.min(FEWEST_STEPS, view.fn.width), view.fn.width);
  setWindow(pivot - ((pivot - view.left) * width) / view.width, width);
}

function reveal(row) {
  if (row.fn !== view.fn) {
    const fits = row.fn.width * LEAST_LABELLED_PIXELS <= plotPixels();
    Object.assign(view, { fn: row.fn, width: fits ? row.fn.width : plotPixels() / STEP_PIXELS });
    view.left = -Infinity;
    byId("function").value = functions.indexOf(row.fn);
  }
  const inView = row.left >= view.left && row.right <= view.left + view.width;
  setWindow(inView ? view.left : row.middle - view.width / 2, view.width);
}

/** A cleared canvas's context, in CSS pixels, with its `width` and `height`. */
function blank(canvas, width = canvas.clientWidth, height = canvas.clientHeight) {
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  return Object.assign(pen, { width, height, font: "11px system-ui, sans-serif" });
}

function clipToPlot(pen) {
  pen.beginPath();
  pen.rect(GUTTER, 0, pen.width, pen.height);
  pen.clip();
}

/** Fills the columns from one row to another, at least a pixel wide. */
function fillColumns(pen, first, last, top, height, inset = 0) {
  const [left, right] = [toPixel(first.left), toPixel(last.right)];
  pen.fillRect(left + inset, top, Math.max(1, right - left - 2 * inset), height);
}

function paintChosenColumn(pen, height) {
  if (chosen.row.fn !== view.fn) return;
  pen.fillStyle = "#ffe680";
  fillColumns(pen, chosen.row, chosen.row, 0, height, stepPixels() < 3 ? -1 : 0);
}

function paintOverview() {
  const pen = blank(byId("overview"));
  const scale = view.pixels / view.fn.width;
  const slowest = largest(view.fn.rows, (row) => row.time).time || 1;
  const fill = (row, colour, height, least) => {
    pen.fillStyle = colour;
    const width = Math.max(least, (row.right - row.left) * scale);
    pen.fillRect(GUTTER + row.left * scale, pen.height - 4 - height, width, height);
  };
  pen.fillStyle = QUIET;
  pen.fillText("est. time", 0, 20);
  for (const row of view.fn.rows) {
    fill(row, row.place.colour, 1 + (pen.height - 8) * Math.sqrt(row.time / slowest), 1);
  }
  for (const row of view.fn.rows) if (row.faulty) fill(row, FAULT, pen.height, 2);
  if (chosen.row.fn === view.fn) fill(chosen.row, INK, -3, 2);
  if (view.width < view.fn.width) {
    pen.strokeStyle = INK;
    pen.strokeRect(GUTTER + view.left * scale, 0.5, Math.max(2, view.width * scale), pen.height - 2);
  }
}

function showTip(event, lines) {
  const tip = byId("tip");
  tip.replaceChildren(...lines.filter(Boolean).map((line) => element("div", "", line)));
  tip.hidden = false;
  tip.style.left = `${Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20)}px`;
  tip.style.top = `${Math.min(event.clientY + 14, innerHeight - tip.offsetHeight - 4)}px`;
}

function rowTip(row) {
  return [
    `${shortened(row.label, 80)}: ${row.kind}${row.role === "op" ? "" : ` (${row.role})`}`,
    row.result && `${row.result.type} in ${row.result.placement}`,
    `an estimated ${microseconds(row.time)}`,
    ...row.diagnostics.map((found) => `${found.severity}: ${found.message}`),
  ];
}

/** `pointedAt(x, y)` gives the `row` that a click chooses and the `tip` to show. */
function addChart(canvas, paint, pointedAt, panVertically = () => {}) {
  let drag = null;
  const target = (event) => pointedAt(fromPixel(event.offsetX), event.offsetY);
  view.painters.push(paint);
  canvas.onpointerdown = (event) => {
    drag = { from: event.clientX, y: event.clientY, left: view.left, moved: false };
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event) => {
    byId("tip").hidden = true;
    if (drag && (drag.moved ||= Math.hypot(event.clientX - drag.from, event.clientY - drag.y) > 3)) {
      panVertically(event.clientY - drag.y);
      drag.y = event.clientY;
      setWindow(drag.left - (event.clientX - drag.from) / stepPixels(), view.width);
    } else if (event.offsetX >= GUTTER) showTip(event, target(event).tip);
  };
  canvas.onpointerup = (event) => {
    if (drag && !drag.moved && event.offsetX >= GUTTER) choose(target(event).row);
    drag = null;
  };
  canvas.onpointercancel = () => (drag = null);
  canvas.onpointerleave = () => (byId("tip").hidden = true);
  canvas.addEventListener("wheel", onWheel, { passive: false });
  addChartKeys(canvas);
}

function addChartKeys(canvas) {
  onKeys(canvas, {
    ...listKeys(() => view.fn.rows, () => rowsInView().length - 1, ["ArrowLeft", "ArrowRight"]),
    "+": () => zoom(0.5),
    "=": () => zoom(0.5),
    "-": () => zoom(2),
    0: () => setWindow(0, view.fn.width),
  });
}

/** A plain turn of the wheel is left to scroll the page. */
function onWheel(event) {
  if (event.ctrlKey || event.metaKey) {
    zoom(Math.exp(clamp(event.deltaY, -40, 40) / 100), fromPixel(event.offsetX));
  } else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
    setWindow(view.left + event.deltaX / stepPixels(), view.width);
  } else return;
  event.preventDefault();
}

function startFunctionMenu() {
  const menu = byId("function");
  for (const [index, fn] of functions.entries()) {
    const place = fn.line ? `, line ${fn.line}` : "";
    const option = new Option(`@${shortened(fn.name, 40)}${place}: ${microseconds(fn.time)}`, index);
    option.disabled = !fn.rows.length;
    menu.append(option);
  }
  menu.hidden = functions.length < 2;
  menu.onchange = () => choose(largest(functions[menu.value].rows, (row) => row.time));
}

function startTimeline() {
  const overview = byId("overview");
  overview.onpointerdown = overview.onpointermove = (event) => {
    const x = ((event.offsetX - GUTTER) / view.pixels) * view.fn.width;
    if (event.buttons) setWindow(x - view.width / 2, view.width);
  };
  byId("zoom-in").onclick = () => zoom(0.5);
  byId("zoom-out").onclick = () => zoom(2);
  byId("zoom-all").onclick = () => setWindow(0, view.fn.width);
  new ResizeObserver(() => setWindow(view.left, view.width)).observe(overview);
  view.painters.push(paintOverview);
  addChartKeys(overview);
  startFunctionMenu();
  onChoice(reveal);
}
