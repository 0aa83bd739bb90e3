// What is in L1 as each of a step's programs runs. Buffers of different programs take turns.

const spansAt = (row) =>
  row.fn.spans.filter((span) => span.first.step <= row.step && row.step <= span.last.step);

function spanName(span) {
  if (!span.tensor) return `a temporary of ${span.first.label}`;
  return valueName(span.first.fn, span.value);
}

/** Each program with its buffers, lowest first, and whether its circular buffers reach any. */
function programsOf(row) {
  const { l1_base: base, l1_top: top } = row.fn.chip;
  const all = spansAt(row).sort((a, b) => a.address - b.address);
  return row.launches.map((launch, index) => {
    const spans = all.filter((span) =>
      (span.first !== row || span.start <= index) && (span.last !== row || index < span.end));
    const [reach, lowest] = [base + launch.circular, spans[0]?.address ?? top];
    return { ...launch, index, spans, reach, free: lowest - reach };
  });
}

/** An op that the model has no rules for gets a reserve in place of its circular buffers. */
const circularText = ({ kind, circular }) =>
  `${kind ? "Circular buffers" : "Assumed reserve"}: ${whole(circular)} B a core`;

const programName = ({ index, kind, cores }) =>
  `${index + 1}. ${kind ? `${kind} on ${counted(cores, "core")}` : "an assumed program"}`;

function spanList(spans, reach = 0, tone = "") {
  return cappedList(spans, (span) => [
    `${spanName(span)} `,
    element("span", "quiet", `${whole(span.size)} B at ${hex(span.address)}`),
    span.address < reach && element("b", tone, " clashes"),
  ]);
}

function programGroup(row, program, isOpen) {
  const tone = row.faulty ? "error" : "warning";
  const room = program.free < 0
    ? element("b", tone, `${row.faulty ? "clashes" : "may clash"} by ${whole(-program.free)} B`)
    : element("span", "quiet", `${whole(program.free)} B free`);
  const group = element("details", "program",
    element("summary", "", programName(program), ": ", room),
    element("p", "", circularText(program), " ", element("span", "quiet", `up to ${hex(program.reach)}`)),
    spanList(program.spans, program.reach, tone));
  return Object.assign(group, { open: isOpen });
}

/** The fullest programs are listed, and the fullest one and any that clash are open. */
function inL1(row) {
  if (!row.launches.length) {
    const spans = spansAt(row).sort((a, b) => a.address - b.address);
    return spans.length ? [heading("In L1 at this step"), spanList(spans)] : [];
  }
  const fullest = programsOf(row).sort((a, b) => a.free - b.free);
  const shown = fullest.slice(0, LISTED).sort((a, b) => a.index - b.index);
  const rest = fullest.length - shown.length;
  return [
    heading("In L1 at this step, by program"),
    ...shown.map((each) => programGroup(row, each, each.free < 0 || each === fullest[0])),
    rest && element("p", "quiet", `and ${counted(rest, "program")} with as much room or more`),
  ];
}
