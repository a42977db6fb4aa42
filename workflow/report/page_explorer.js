// Any measure against any other. The chart and its table are made from the same rows.

const EXPLORED = embedded("explored");
const LOGARITHMIC = ["n_nodes", "size_bytes"];
const PRINTED_WIDTH = 640;
let plotted;

function explore(view) {
  const { scenarios, measures } = EXPLORED[view.index];
  const dataset = control("dataset").selectedIndex;
  const budgets = view.sizedBy === "budget";
  const ticked = new Set([...document.querySelectorAll("#explorer input:checked")].map(({ value }) => value));
  for (const box of document.querySelectorAll("#explorer input[value^='method:']")) {
    box.parentNode.classList.toggle("other", !view.methods.includes(box.value.slice("method:".length)));
  }

  function axis(picker) {
    const name = choose(picker);
    if (name === "size") {
      const mean = scenarios.map(([method, size]) => (budgets && method === "base" ? null : size));
      return { title: budgets ? "Budget (nodes)" : "Trees removed (%)", log: budgets, ticks: budgets ? view.sizes : null, mean, isSize: true };
    }
    const columns = Object.entries(measures[name]).map(([column, lists]) => [column, lists[dataset]]);
    return { title: control(picker).selectedOptions[0].text, log: LOGARITHMIC.includes(name), ...Object.fromEntries(columns) };
  }

  const [x, y] = [axis("x"), axis("y")];
  const sides = x.isSize ? [y] : [y, x];
  const number = (side, value) => (value === null || side.low || value < 100 && !Number.isInteger(value) ? fixed(value, 4) : Math.round(value).toLocaleString("en"));
  const span = (side, at) => (side.low?.[at] == null ? null : [side.low[at], side.high[at]]);
  const interval = (side, at) => span(side, at)?.map((end) => fixed(end, 4)).join(" to ");
  const size = (at) => (scenarios[at][0] === "base" ? "" : sized(scenarios[at][1], view));

  function point(at) {
    const readings = sides.map((side) => {
      const beside = [interval(side, at), side.noise_floor?.[at] && `noise floor ${fixed(side.noise_floor[at], 4)}`].filter(Boolean);
      return `${side.title} ${number(side, side.mean[at])}${beside.length ? ` (${beside.join(", ")})` : ""}`;
    });
    const spans = ticked.has("intervals") ? { x: span(x, at), y: span(y, at) } : {};
    const name = [named(scenarios[at][0]), size(at)].filter(Boolean).join(" at ");
    return { x: x.mean[at], y: y.mean[at], spans, text: `${name}: ${readings.join("; ")}` };
  }

  const series = [...view.methods.filter((name) => ticked.has(`method:${name}`)), "base"].map((name) => {
    const places = scenarios.flatMap(([method, own], at) => (method === name && (name === "base" || ticked.has(`${view.sizedBy}:${own}`)) ? [at] : []));
    const points = places.map(point).filter((p) => p.x !== null && p.y !== null);
    return { ...look(name), places, points };
  });
  plotted = { series, x, y, rule: y.mean[0] };
  redraw();

  const columns = sides.flatMap((side) => [
    [side.title, (at) => number(side, side.mean[at])],
    ...(side.low ? [["95% interval", (at) => interval(side, at) ?? "–"]] : []),
    ...(side.noise_floor ? [["Noise floor", (at) => fixed(side.noise_floor[at], 4)]] : []),
  ]);
  const rows = series.flatMap(({ name, places }) =>
    places.map((at, place) => ({ lead: !place, cells: [name, size(at), ...columns.map(([, cell]) => cell(at))] })),
  );
  const headings = ["Method", budgets ? "Budget" : "Level", ...columns.map(([heading]) => heading)];
  document.getElementById("plotted").replaceChildren(table(titled(view), headings, rows, 1));
}

function redraw(width) {
  const box = document.getElementById("chart");
  box.dataset.width = width ?? box.clientWidth;
  const across = Number(box.dataset.width);
  const reading = html("p", { class: "reading", "aria-live": "polite" }, "Point at a mark, or Tab to the chart and use the arrow keys.");
  const { chart, key } = chartOf(plotted, { width: across, height: Math.min(400, Math.max(300, across / 2)) }, reading);
  box.replaceChildren(chart, html("p", { class: "key" }, ...key), reading);
}

addEventListener("beforeprint", () => redraw(PRINTED_WIDTH));
addEventListener("afterprint", () => redraw());
addEventListener("resize", () => {
  const box = document.getElementById("chart");
  if (box.clientWidth !== Number(box.dataset.width) && !matchMedia("print").matches) redraw();
});
