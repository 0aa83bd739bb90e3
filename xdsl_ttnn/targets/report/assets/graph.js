// The graph, with ops in the order they run. A tensor keeps to a lane until its last reader.

const NEAR = 48; // steps: a longer edge would hold a lane, so it is a stub until an end is chosen
const LABEL_PIXELS = 112;
const LANE_PIXELS = 26;
const CHAIN_COLOURS = ["#d9e4f2", "#ebe3cd", "#d8ecdc"];

// Each shape is a polygon around the origin; an op is a circle.
const SHAPES = {
  spill: [[-1.3, -1], [1.3, -1], [0, 1.4]],
  load: [[-1.3, 1], [1.3, 1], [0, -1.4]],
  reshard: [[0, -1.4], [1.2, 0], [0, 1.4], [-1.2, 0]],
  move: [[-0.5, -1], [0.5, -1], [0.5, 1], [-0.5, 1]],
  collective: [[-1, -1], [1, -1], [1, 1], [-1, 1]],
};

const isNear = (source, reader) => !source.constant && reader.middle - source.middle <= NEAR;
const lanes = { top: 0, pitch: LANE_PIXELS };
const lanePixel = (row) => (row.constant ? 4 : lanes.top + row.lane * lanes.pitch);

function assignLanes(fn) {
  const busyUntil = [];
  for (const row of fn.rows.filter((each) => !each.constant)) {
    const ending = row.sources.filter((s) => isNear(s, row) && busyUntil[s.lane] === row.step);
    const free = busyUntil.findIndex((step) => step < row.step);
    if (ending.length) row.lane = Math.min(...ending.map((source) => source.lane));
    else row.lane = free < 0 ? busyUntil.length : free;
    busyUntil[row.lane] = (row.readers.findLast((reader) => isNear(row, reader)) ?? row).step;
  }
}

/** A chain's colour differs from those of the chains just before it. */
function colourChains(fn) {
  fn.chainColours = new Map();
  let recent = [];
  for (const { chain } of fn.rows.filter((row) => row.chain !== null)) {
    if (!fn.chainColours.has(chain)) {
      fn.chainColours.set(chain, CHAIN_COLOURS.find((colour) => !recent.includes(colour)));
    }
    recent = [...new Set([fn.chainColours.get(chain), ...recent])].slice(0, 2);
  }
}

function traceEdge(pen, source, reader) {
  const [x0, x1] = [toPixel(source.middle), toPixel(reader.middle)];
  const [y0, y1] = [lanePixel(source), lanePixel(reader)];
  const turn = Math.max(x0, x1 - Math.min(stepPixels(), 40));
  pen.moveTo(Math.max(x0, -10), y0);
  pen.lineTo(turn, y0);
  pen.bezierCurveTo((turn + x1) / 2, y0, (turn + x1) / 2, y1, x1, y1);
}

function stroke(pen, colour, width, trace) {
  Object.assign(pen, { strokeStyle: colour, lineWidth: width, lineCap: "round" });
  pen.beginPath();
  trace();
  pen.stroke();
}

function paintChains(pen, shown, radius) {
  for (const row of shown.filter((each) => each.chain !== null)) {
    stroke(pen, view.fn.chainColours.get(row.chain), Math.min(2 * radius + 9, lanes.pitch), () => {
      pen.moveTo(toPixel(row.middle), lanePixel(row));
      pen.lineTo(toPixel(row.middle), lanePixel(row));
      for (const source of row.sources) {
        if (source.chain === row.chain && isNear(source, row)) traceEdge(pen, source, row);
      }
    });
  }
}

function paintEdges(pen, shown) {
  const stub = (row, other, direction) => stroke(pen, other.place.colour, 1, () => {
    pen.moveTo(toPixel(row.middle), lanePixel(row));
    pen.lineTo(toPixel(row.middle) + 8 * direction, lanePixel(row) - 9);
  });
  for (const row of shown.filter((each) => !each.constant)) {
    for (const source of row.sources.filter((each) => !each.constant)) {
      if (!isNear(source, row)) stub(row, source, -1);
      else stroke(pen, source.place.colour, 1.3, () => traceEdge(pen, source, row));
    }
    if (row.readers.some((reader) => !isNear(row, reader))) stub(row, row, 1);
  }
}

function paintNode(pen, x, y, radius, role, colour) {
  const shape = role === "direct spill" ? SHAPES.spill : SHAPES[role];
  pen.beginPath();
  if (shape) for (const [dx, dy] of shape) pen.lineTo(x + dx * radius, y + dy * radius);
  else pen.arc(x, y, role === "no program" ? radius * 0.6 : radius, 0, 2 * Math.PI);
  pen.closePath();
  pen.fillStyle = role === "no program" ? "#fff" : colour;
  pen.fill();
  Object.assign(pen, { strokeStyle: role in SHAPES ? INK : colour, lineWidth: 1 });
  pen.stroke();
}

function ring(pen, row, radius, colour) {
  stroke(pen, colour, 2, () => pen.arc(toPixel(row.middle), lanePixel(row), radius, 0, 2 * Math.PI));
}

/** The table's name for the op. One that is too long loses its middle: both ends tell ops apart. */
function nodeLabel({ label }) {
  return label.length > 24 ? `${label.slice(0, 12)}…${label.slice(-11)}` : label;
}

function paintLabels(pen, shown) {
  const top = pen.height - LABEL_PIXELS;
  const slant = stepPixels() < 18 ? Math.PI / 3 : Math.PI / 4;
  pen.textAlign = "right";
  for (const row of shown.filter((each) => !each.constant)) {
    const x = toPixel(row.middle);
    pen.fillStyle = "#1c243012";
    pen.fillRect(x - 0.5, lanePixel(row), 1, top - lanePixel(row));
    pen.save();
    pen.translate(x + 3, top + 4);
    pen.rotate(-slant);
    pen.font = `${row === chosen.row ? "bold " : ""}10px system-ui, sans-serif`;
    pen.fillStyle = row.faulty ? FAULT : row.role in SHAPES || row === chosen.row ? INK : QUIET;
    pen.fillText(nodeLabel(row), 0, 0, (LABEL_PIXELS - 8) / Math.sin(slant));
    pen.restore();
  }
}

/** With less than a few pixels a step, a band for each kind of step says more than edges do. */
function paintBands(pen, shown) {
  const bands = {
    ops: (row) => row.role === "op" || row.role === "direct spill",
    chains: (row) => row.chain !== null,
    spills: (row) => row.role.endsWith("spill"),
    reshards: (row) => row.role === "reshard",
    collectives: (row) => row.role === "collective",
  };
  const pitch = pen.height / Object.keys(bands).length;
  for (const [index, [label, belongs]] of Object.entries(bands).entries()) {
    pen.fillStyle = QUIET;
    pen.fillText(label, 0, (index + 0.5) * pitch + 4);
    for (const row of shown.filter(belongs)) {
      pen.fillStyle = row.place.colour;
      fillColumns(pen, row, row, index * pitch + 6, pitch - 12);
    }
  }
}

function paintGraph() {
  const pen = blank(byId("graph"));
  const shown = rowsInView();
  const labelled = stepPixels() >= LEAST_LABELLED_PIXELS;
  const height = pen.height - (labelled ? LABEL_PIXELS : 0);
  if (stepPixels() < 2.5) {
    paintChosenColumn(pen, height);
    paintBands(pen, shown);
    return;
  }
  const around = rowsInView(NEAR);
  const deepest = around.reduce((most, row) => Math.max(most, row.lane ?? 0), 0);
  lanes.pitch = Math.min(LANE_PIXELS, (height - 28) / Math.max(1, deepest));
  lanes.top = 18 + (height - 28 - deepest * lanes.pitch) / 2;
  const radius = clamp(Math.min(stepPixels() * 0.36, lanes.pitch * 0.5), 2, 6);
  pen.save();
  clipToPlot(pen);
  paintChosenColumn(pen, height);
  paintChains(pen, around, radius);
  paintEdges(pen, around);
  stroke(pen, INK, 1.5, () => {
    for (const source of chosen.row.sources) traceEdge(pen, source, chosen.row);
    for (const reader of chosen.row.readers) traceEdge(pen, chosen.row, reader);
  });
  for (const row of shown) {
    const [x, y] = [toPixel(row.middle), lanePixel(row)];
    paintNode(pen, x, y, row.constant ? 2 : radius, row.role, row.place.colour);
    if (row.faulty) ring(pen, row, radius + 5, FAULT);
  }
  ring(pen, chosen.row, radius + 2.5, INK);
  pen.restore();
  if (labelled) paintLabels(pen, shown);
}

function startGraph() {
  const entry = (label, paint) => {
    const icon = element("canvas");
    paint(blank(icon, 16, 14));
    return element("span", "", icon, ` ${label}`);
  };
  const line = (pen, x0, y0, x1, y1) => () => {
    pen.moveTo(x0, y0);
    pen.lineTo(x1, y1);
  };
  const colour = (role) => (role.endsWith("spill") ? PLACES.dram : PLACES.elsewhere).colour;
  byId("graph-legend").append(
    ...["op", "no program", "direct spill", ...Object.keys(SHAPES)].map((role) =>
      entry(role, (pen) => paintNode(pen, 8, 7, 4.5, role, colour(role)))),
    entry("chain", (pen) => stroke(pen, CHAIN_COLOURS[0], 11, line(pen, 5, 7, 11, 7))),
    entry("long edge", (pen) => stroke(pen, QUIET, 1, line(pen, 4, 12, 12, 3))));
  const follow = (row) => row && choose(row);
  onKeys(byId("graph"), {
    ArrowUp: () => follow(chosen.row.sources[0]),
    ArrowDown: () => follow(chosen.row.readers[0]),
  });
  functions.forEach(assignLanes);
  functions.forEach(colourChains);
  addChart(byId("graph"), paintGraph, (x) => ({ row: rowAt(x), tip: rowTip(rowAt(x)) }));
}
