"use strict";

const shown = document.getElementById("shown");
const controls = document.getElementById("controls");
const numbers = JSON.parse(document.getElementById("numbers").textContent);
const INK = "#1f2933";
const SYMBOLS = ["circle", "square", "diamond", "triangle-up", "cross", "x", "triangle-down"];

function showDataset() {
  for (const element of document.querySelectorAll("[data-dataset]")) {
    element.classList.toggle("other", shown.value !== "" && element.dataset.dataset !== shown.value);
  }
}

// Plotly reads tags, entities and $formulas$ in its labels.
function plain(text) {
  return text.replace(/[&<>$]/g, (character) => `&#${character.charCodeAt(0)};`);
}

function axis(choice, dataset) {
  if (choice === "level") {
    return { title: "Trees removed (%)", values: numbers.scenarios.map(([, level]) => level) };
  }
  const { title, values, margins } = numbers.measures[choice];
  return { title, values: values[dataset], margins: margins?.[dataset] };
}

function reading({ title, values, margins }, at) {
  return `${title}: ${values[at]}${margins?.[at] == null ? "" : ` ± ${margins[at]}`}`;
}

function explore() {
  const form = new FormData(controls);
  const [x, y] = ["x", "y"].map((name) => axis(form.get(name), form.get("dataset")));
  const levels = form.getAll("level").map(Number);

  function trace(name, places, color, symbol, size) {
    const pick = (values) => places.map((at) => values[at]);
    const bars = ({ margins }) =>
      margins && form.has("intervals") ? { array: pick(margins), thickness: 1, width: 0 } : undefined;
    const heading = (at) => `<b>${plain(name)}</b>, ${numbers.scenarios[at][1]}% removed`;
    const sides = form.get("x") === "level" ? [y] : [y, x];
    return {
      name: plain(name),
      x: pick(x.values),
      y: pick(y.values),
      error_x: bars(x),
      error_y: bars(y),
      mode: "lines+markers",
      line: { color, width: 1.6 },
      marker: { color, symbol, size },
      hoverinfo: "text",
      hovertext: places.map((at) => [heading(at), ...sides.map((s) => reading(s, at))].join("<br>")),
    };
  }

  const traces = numbers.colours.flatMap(([name, colour], position) => {
    const places = numbers.scenarios.flatMap(([method, level], at) =>
      method === name && levels.includes(level) ? [at] : [],
    );
    const symbol = SYMBOLS[position % SYMBOLS.length];
    return form.getAll("method").includes(name) ? [trace(name, places, colour, symbol, 7)] : [];
  });
  const scale = ({ title }) => ({ title: { text: title }, gridcolor: "#e9ebee", zeroline: false, automargin: true });
  Plotly.react(
    "chart",
    [...traces, trace("unpruned", [0], INK, "star", 13)],
    {
      xaxis: scale(x),
      yaxis: scale(y),
      font: { family: "system-ui, sans-serif", color: INK },
      legend: { orientation: "h", y: 1, yanchor: "bottom" },
      margin: { t: 10, r: 10, b: 50, l: 60 },
      hovermode: "closest",
      dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom",
    },
    { responsive: true, displayModeBar: false },
  );
}

shown.addEventListener("change", showDataset);
controls.addEventListener("change", explore);
showDataset();
explore();
