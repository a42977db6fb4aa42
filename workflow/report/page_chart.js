// Lines of points with intervals, as SVG. It is one stop for the Tab key, and arrows move within it.

const SHAPES = [
  "M-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0", "M-3.5-3.5h7v7h-7z", "M0-5L5 0L0 5L-5 0z", "M0-5L5 4H-5z", "M0 5L5-4H-5z",
  "M-1.5-5h3v3.5H5v3H1.5V5h-3V1.5H-5v-3h3.5z", "M5 0L-4 5V-5z", "M-5 0L4 5V-5z",
];
const STAR = "M0-8L2-2.6H7.6L3.2 1L4.8 6.6L0 3.2L-4.8 6.6L-3.2 1L-7.6-2.6H-2z";

// A function from values to the range of pixels, with its round `ticks`.
function scale(values, log, [from, to], count) {
  const forward = log ? Math.log10 : Number;
  let [low, high] = [Math.min(...values.map(forward)), Math.max(...values.map(forward))];
  const pad = (high - low) * 0.05 || Math.abs(high) * 0.05 || 1;
  [low, high] = [low - pad, high + pad];
  const [least, most] = log ? [10 ** low, 10 ** high] : [low, high];
  const decades = log && high - low > 1.3;
  const rough = (decades ? high - low : most - least) / count;
  const unit = decades ? 1 : 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].map((factor) => factor * unit).find((size) => size >= rough);
  const [first, last] = decades ? [low, high] : [least, most];
  const ticks = [];
  for (let n = Math.ceil(first / step); n * step <= last; n++) ticks.push(decades ? 10 ** (n * step) : n * step);
  if (decades && ticks.length < 3 && step === 1) {
    const thirds = [Math.floor(low), ...ticks.map(Math.log10)].map((power) => 3 * 10 ** power);
    ticks.push(...thirds.filter((value) => least <= value && value <= most));
  }
  return Object.assign((value) => from + ((forward(value) - low) / (high - low)) * (to - from), { ticks });
}

// A series has a name, a colour, a shape and points. A point has `x`, `y`, their `spans` and a `text`.
// `rule` is a value of y to draw across the chart.
// The element `reading` gets the text of the point that the reader is at.
function chartOf({ series, x, y, rule }, { width, height }, reading) {
  const [left, top] = [width < 300 ? 44 : 58, 26];
  const lines = series.filter(({ points }) => points.length);
  const points = lines.flatMap((line) => line.points);
  if (!points.length) return { chart: html("p", { class: "note" }, "Nothing here has a value."), key: [] };

  const extent = (side) => points.flatMap((point) => [point[side], ...(point.spans[side] ?? [])]);
  const across = scale(extent("x"), x.log, [left, width - 12], Math.max(3, width / 110));
  const up = scale([...extent("y"), ...(rule === null ? [] : [rule])], y.log, [height - 42, top], 6);
  const tick = (value) => minus((value || 0).toLocaleString("en", { maximumSignificantDigits: 6, notation: value >= (width < 300 ? 1e3 : 1e5) ? "compact" : "standard" }));
  const mark = (line, more) => svg("path", { d: line.shape, fill: line.colour, ...more });
  const ring = svg("circle", { r: 10, class: "ring", visibility: "hidden" });

  let [row, column] = [0, 0];
  function read(newRow, newColumn) {
    row = (newRow + lines.length) % lines.length;
    column = Math.max(0, Math.min(newColumn, lines[row].points.length - 1));
    const point = lines[row].points[column];
    filled(ring, { cx: across(point.x), cy: up(point.y), visibility: "visible" }, []);
    reading.textContent = point.text;
  }

  const chart = svg(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, tabindex: 0, role: "application", "aria-label": `${y.title} against ${x.title}. Arrow keys move between the points.` },
    ...up.ticks.flatMap((value) => [
      svg("path", { class: "grid", d: `M${left} ${up(value)}H${width - 12}` }),
      svg("text", { x: left - 6, y: up(value) + 4, "text-anchor": "end" }, tick(value)),
    ]),
    ...(x.ticks ?? across.ticks).flatMap((value) => [
      svg("path", { class: "grid", d: `M${across(value)} ${top}V${height - 42}` }),
      svg("text", { x: across(value), y: height - 26, "text-anchor": "middle" }, tick(value)),
    ]),
    svg("text", { class: "title", x: 0, y: 14 }, y.title),
    svg("text", { class: "title", x: (left + width) / 2, y: height - 6, "text-anchor": "middle" }, x.title),
    ...(rule === null ? [] : [svg("path", { class: "rule", d: `M${left} ${up(rule)}H${width - 12}` })]),
    ...lines.flatMap((line, at) => [
      svg("polyline", { stroke: line.colour, points: line.points.map((p) => [across(p.x), up(p.y)]).join(" ") }),
      ...line.points.flatMap((p, place) => {
        const whiskers = [
          p.spans.x ? `M${across(p.spans.x[0])} ${up(p.y)}H${across(p.spans.x[1])}` : "",
          p.spans.y ? `M${across(p.x)} ${up(p.spans.y[0])}V${up(p.spans.y[1])}` : "",
        ];
        const point = mark(line, { class: "point", transform: `translate(${across(p.x)} ${up(p.y)})` });
        point.addEventListener("pointerenter", () => read(at, place));
        return [svg("path", { d: whiskers.join(""), stroke: line.colour }), point];
      }),
    ]),
    ring,
  );
  chart.addEventListener("focus", () => read(row, column));
  chart.addEventListener("keydown", (event) => {
    const move = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] }[event.key];
    if (!move || event.altKey) return;
    event.preventDefault();
    read(row + move[0], column + move[1]);
  });
  const key = [...new Map(lines.map((line) => [line.name, line])).values()].map((line) => html("span", {}, svg("svg", { viewBox: "-8 -8 16 16", "aria-hidden": true }, mark(line, {})), line.name));
  if (rule !== null) key.push(html("span", {}, "Dashes: unpruned"));
  return { chart, key };
}

// A method's name, colour and shape, which are the same in every chart.
function look(name) {
  const shape = name === "base" ? STAR : SHAPES[[...COLOURS.keys()].indexOf(name) % SHAPES.length];
  return { name: named(name), colour: COLOURS.get(name) ?? "var(--ink)", shape };
}
