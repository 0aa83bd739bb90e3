// Opens on the op in the address, else on the first fault, else on the costliest thing left.

startSummary();
byId("workspace").hidden = !rows.length;
if (rows.length) {
  startTimeline();
  startMemory();
  startGraph();
  startTable();
  onChoice(showDetails);
  const opening = rows.find((row) => row.faulty) ?? rows[data.rankings[0].costs[0]?.[0] ?? 0];
  const linked = () => rows[location.hash.match(/^#op-(\d+)$/)?.[1]] ?? opening;
  choose(linked());
  // Back returns to the op before. A key that is held down leaves one entry, not hundreds.
  let keyIsHeld = false;
  for (const type of ["keydown", "keyup", "pointerdown"]) {
    addEventListener(type, (event) => (keyIsHeld = Boolean(event.repeat)), { capture: true });
  }
  onChoice((row) => {
    if (row !== linked()) history[keyIsHeld ? "replaceState" : "pushState"](null, "", `#op-${row.id}`);
  });
  addEventListener("popstate", () => choose(linked()));
}
