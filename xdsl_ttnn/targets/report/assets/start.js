// Opens on the op in the address, else on the first fault, else on the costliest thing left.

startSummary();
byId("workspace").hidden = !rows.length;
if (rows.length) {
  startTimeline();
  startMemory();
  startGraph();
  startTable();
  onChoice(showDetails);
  const linked = () => rows[location.hash.match(/^#op-(\d+)$/)?.[1]];
  const costliest = rows[data.rankings[0].costs[0]?.[0] ?? 0];
  choose(linked() ?? rows.find((row) => row.faulty) ?? costliest);
  onChoice((row) => history.replaceState(null, "", `#op-${row.id}`));
  addEventListener("hashchange", () => linked() && choose(linked()));
}
