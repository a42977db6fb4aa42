// The first screen's pictures: each analysed metric against the nodes of the model.

const GLANCE_SIZE = { width: 290, height: 215 };

function drawGlance(card) {
  if (card.querySelector("svg")) return;
  const dataset = [...control("dataset").options].findIndex(({ value }) => value === card.dataset.dataset);
  const parts = PARTS.map((part, index) => ({ ...part, ...EXPLORED[index] })).filter(({ model }) => model === card.dataset.model);
  const reading = html("span", { class: "reading", "aria-live": "polite" });
  for (const box of card.querySelectorAll(".chart")) {
    const { metric } = box.dataset;
    const title = [...control("y").options].find(({ value }) => value === metric).text;
    // A method's levels and its budgets are lines of their own, since they may be different models.
    const line = (part, name) => {
      const [nodes, values] = ["n_nodes", metric].map((measure) => part.measures[measure].mean[dataset]);
      const points = part.scenarios.flatMap(([method, size], at) => {
        if (method !== name || nodes[at] === null || values[at] === null) return [];
        const who = name === "base" ? named(name) : `${named(name)} at ${sized(size, part)}`;
        return [{ x: nodes[at], y: values[at], spans: {}, text: `${who}: ${Math.round(nodes[at]).toLocaleString("en")} nodes, ${title} ${fixed(values[at], 4)}` }];
      });
      return { ...look(name), points };
    };
    const base = line(parts[0], "base");
    const series = [...parts.flatMap((part) => part.methods.filter((name) => DRAWN.includes(name)).map((name) => line(part, name))), base];
    const plot = { series, x: { title: "Nodes", log: true }, y: { title }, rule: base.points[0]?.y ?? null };
    const { chart, key } = chartOf(plot, GLANCE_SIZE, reading);
    box.replaceChildren(chart);
    if (box === card.querySelector(".chart")) card.querySelector(".key").replaceChildren(...key, reading);
  }
}

const glance = (which) => document.querySelectorAll(which).forEach(drawGlance);
addEventListener("beforeprint", () => glance(".glance"));
