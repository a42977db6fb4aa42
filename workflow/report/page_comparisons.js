// One family of paired tests: every method, or one, against one rival on one metric.

const TESTED = embedded("tested");
const pValue = (p) => (p === 0 ? "<0.0001" : fixed(p, 4));
const signed = (value) => (value > 0 ? "+" : "") + fixed(value, 4);
const between = (low, high) => (low === null ? "–" : `${signed(low)} to ${signed(high)}`);

function outcome({ better, equivalent }) {
  if (!better) return equivalent ? "equal" : "";
  const side = html("b", { class: better > 0 ? "good" : "alarm" }, better > 0 ? "better" : "worse");
  return equivalent ? html("span", {}, side, " ", html("small", {}, "within tolerance")) : side;
}

function compare(view) {
  const { versus: usual, families } = TESTED.parts[view.index];
  const versus = choose("versus", ["base", ...view.methods, ...KEEP_WHOLE].map((name) => [name, named(name)]), usual);
  // Methods are compared at equal sizes, so those that keep the model whole meet only each other and the unpruned one.
  const others = [view.methods, KEEP_WHOLE].filter((peers) => versus === "base" || peers.includes(versus)).flat().filter((name) => name !== versus);
  const chosen = choose("method", [["", "every method"], ...others.map((name) => [name, named(name)])]);
  const metric = choose("metric");
  const family = families.find(([dataset, rival, own]) => dataset === view.dataset && rival === versus && own === metric);
  const box = document.getElementById("compared");
  if (!family) {
    const why = others.length ? "This dataset's tests are in stats/paired.csv." : `No other method is compared with ${versus}.`;
    return box.replaceChildren(html("p", { class: "note" }, why));
  }

  const tests = family[3]
    .filter(([method]) => [method, ""].includes(chosen))
    .flatMap(([method, rows]) => rows.map((row, at) => ({ method, lead: !at, ...Object.fromEntries(TESTED.columns.map((name, place) => [name, row[place]])) })));
  const rows = tests.map((test) => ({
    lead: test.lead,
    cells: [
      named(test.method),
      outcome(test),
      KEEP_WHOLE.includes(test.method) ? "whole" : sized(test.level, view),
      signed(test.mean_difference),
      between(test.low, test.high),
      between(test.equivalence_low, test.equivalence_high),
      pValue(test.p_corrected_holm), pValue(test.p_value), pValue(test.p_holm), fixed(test.effect_r, 2), test.n,
    ],
  }));
  const count = (side) => tests.filter(({ better }) => better === side).length;
  const caption = `${titled(view)}: ${control("metric").selectedOptions[0].text} against ${named(versus)}. Better in ${count(1)} and worse in ${count(-1)} of ${tests.filter(({ n }) => n).length}.`;
  const size = view.sizedBy === "budget" ? "Budget" : "Level";
  const headings = ["Method", "Shown to be", size, "Difference", "95% interval", "90% interval, for “equal”", "p corrected t, Holm", "p Wilcoxon", "after Holm", "r", "Pairs"];
  box.replaceChildren(table(caption, headings, rows, 2));
}
