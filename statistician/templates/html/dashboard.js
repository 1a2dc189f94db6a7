// Puts interactive panels in place of the page's static charts, and wires up the findings and the switches.
"use strict";

const UNDERLAY = { line_width: 3.5, line_alpha: 0.5 }; // leaves the data visible on top of a close fit

function readChartData() {
  const text = document.getElementById("chart-data").textContent;
  const decode = ([width, packed]) =>
    Float64Array.from(new (width === 4 ? Float32Array : Float64Array)(Uint8Array.from(atob(packed), (c) => c.charCodeAt(0)).buffer));
  const arrays = JSON.parse(text).arrays.map(decode);
  return JSON.parse(text, (_, value) => (value?.array === undefined ? value : arrays[value.array]));
}

// The line that the chosen parts add up to. `sums` is evenly spaced.
function mixed({ x, base, parts, sums, heights }, chosen) {
  const last = sums.length - 1;
  return x.map((_, i) => {
    const sum = parts.reduce((total, [, values], part) => total + (chosen[part] ? values[i] : 0), base);
    const place = ((sum - sums[0]) / (sums[last] - sums[0])) * last || 0;
    const below = Math.min(Math.max(Math.floor(place), 0), last - 1);
    return heights[below] + (place - below) * (heights[below + 1] - heights[below]);
  });
}

function addSwitches(before, panel, line) {
  const { mix } = panel.chart;
  const group = Object.assign(document.createElement("fieldset"), { className: "switches" });
  element("legend", group, { textContent: "In the fit:" });
  const boxes = mix.parts.map(([name]) => {
    const label = element("label", group);
    const box = element("input", label, { type: "checkbox", checked: true });
    label.append(name);
    return box;
  });
  group.addEventListener("change", () => panel.update(line, mixed(mix, boxes.map((box) => box.checked))));
  if (boxes.length) before.before(group);
}

function linkFindings({ list, layers }, panel) {
  const chosen = new Map();
  [...document.getElementById(`list-${list}`).children].forEach((item, i) => {
    if (!layers[i].length) return;
    const textContent = item.textContent;
    item.replaceChildren();
    const button = element("button", item, { textContent, ariaPressed: "false" });
    button.onclick = async () => {
      const show = button.ariaPressed === "false";
      await panel.build();
      if (!chosen.has(button)) chosen.set(button, layers[i].map((layer) => panel.draw({ ...layer, bold: true })));
      for (const [other, models] of chosen) {
        other.ariaPressed = String(show && other === button);
        for (const model of models) model.visible = show && other === button;
      }
      if (!show) return;
      panel.link.zoom(1e9);
      panel.root.scrollIntoView({ block: "nearest" });
    };
  });
}

function start() {
  const { figures, look } = readChartData();
  const linked = new Map();
  for (const chart of figures.flatMap((figure) => figure.charts)) {
    const key = chart.link || chart;
    linked.set(key, [...(linked.get(key) ?? []), chart]);
  }
  const links = new Map([...linked].map(([key, charts]) => [key, new Link(charts)]));
  const panels = new Map();
  const watcher = new IntersectionObserver(
    (entries) => entries.forEach((entry) => entry.isIntersecting && panels.get(entry.target).build()),
    { rootMargin: "600px" },
  );
  for (const { number, tall, charts, marks } of figures) {
    const figure = document.getElementById(`figure-${number}`);
    const caption = figure.querySelector("figcaption");
    const holder = Object.assign(document.createElement("div"), { className: "panels" });
    holder.classList.toggle("tall", tall);
    holder.classList.toggle("side-by-side", !charts[0].link); // linked charts are stacked, so that their dates line up
    caption.before(holder);
    figure.classList.add("live");
    for (const chart of charts) {
      const { mix } = chart;
      const line = mix && { kind: "Line", role: "fit", label: mix.label, x: mix.x, y: mixed(mix, mix.parts), look: UNDERLAY };
      if (line) chart.layers.unshift(line);
      const panel = new Panel(holder, chart, links.get(chart.link || chart), look);
      if (line) addSwitches(caption, panel, line);
      if (marks && chart === charts[0]) linkFindings(marks, panel);
      panels.set(panel.root, panel);
      watcher.observe(panel.root);
    }
    if (number === 1) {
      const hint = "Click a chart, then scroll or press + and − to zoom. Drag to pan. Arrow keys read the values.";
      caption.before(Object.assign(document.createElement("p"), { className: "hint", textContent: hint }));
    }
  }
  window.dashboard = { panels: [...panels.values()] };
}

Bokeh.set_log_level("warn");
document.fonts.ready.then(start);
