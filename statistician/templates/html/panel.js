// One interactive chart. Users' text is set only through `textContent`: bokeh would read `$$` in a label as TeX.
"use strict";

const DATE_PARTS = {
  Y: { year: "numeric" },
  M: { year: "numeric", month: "long" },
  D: { year: "numeric", month: "long", day: "numeric", weekday: "short" },
};
DATE_PARTS.m = { ...DATE_PARTS.D, hour: "2-digit", minute: "2-digit" };
DATE_PARTS.s = { ...DATE_PARTS.m, second: "2-digit" };
DATE_PARTS.ms = { ...DATE_PARTS.s, fractionalSecondDigits: 3 };
const DASHES = { forecast: [6, 3], reference: [2, 3] };
const WIDTHS = { data: 1.2, fit: 1.8, forecast: 2, sample: 1, reference: 1, highlight: 3.5, landmark: 1 };

function element(tag, parent, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

const across = (layer) => layer.x ?? [layer.start, layer.end];
const heights = (layer) => (layer.kind === "Band" ? [layer.low, layer.high] : layer.y ? [layer.y] : []);

const heatOf = (chart) => chart.layers.find((layer) => layer.kind === "Heat");

// Evenly spaced colours through the given ones.
function gradient(stops, count) {
  const channel = (stop, i) => parseInt(stop.substr(1 + 2 * i, 2), 16);
  return Array.from({ length: count }, (_, n) => {
    const place = (n / (count - 1)) * (stops.length - 1);
    const [from, to, share] = [stops[Math.floor(place)], stops[Math.ceil(place)], place % 1];
    return `rgb(${[0, 1, 2].map((i) => Math.round((1 - share) * channel(from, i) + share * channel(to, i)))})`;
  });
}

function padded(low, high, share, log) {
  if (log) return padded(Math.log(low), Math.log(high), share).map(Math.exp);
  const margin = high > low ? share * (high - low) : 0.1 * Math.abs(low) || 1;
  return [low - margin, high + margin];
}

// The horizontal range and the cursor that linked panels share.
class Link {
  constructor(charts) {
    const xs = [...new Set(charts.flatMap((chart) => chart.layers.flatMap((layer) => [...across(layer)])))];
    this.xs = Float64Array.from(xs.filter(Number.isFinite)).sort();
    this.log = charts[0].x_log;
    const heat = heatOf(charts[0]);
    this.whole = padded(this.xs[0], this.xs.at(-1), heat ? 0 : 0.015, this.log);
    if (heat) this.xs = Float64Array.from(heat.column_names.keys());
    const [start, end] = this.whole;
    this.range = { start, end, min_interval: this.log ? null : (end - start) / Math.max(this.xs.length, 4) / 25 };
    this.panels = [];
    this.cursor = null;
  }

  get zoomed() {
    return this.range.end - this.range.start < 0.999 * (this.whole[1] - this.whole[0]);
  }

  show(start, width) {
    width = Math.max(Math.min(width, this.whole[1] - this.whole[0]), this.range.min_interval ?? 0);
    start = Math.min(Math.max(start, this.whole[0]), this.whole[1] - width);
    this.follow({ start, end: start + width });
  }

  // A bokeh model belongs to one plot's document, so each plot has its own copy of the range.
  follow({ start, end }) {
    if (start === this.range.start && end === this.range.end) return;
    Object.assign(this.range, { start, end });
    for (const panel of this.panels) {
      panel.plot.x_range.setv({ start, end });
      panel.rescale();
    }
  }

  zoom(factor) {
    const { start, end } = this.range;
    const centre = this.xs[this.cursor] ?? (start + end) / 2;
    this.show(centre - (centre - start) * factor, (end - start) * factor);
  }

  point(index) {
    this.cursor = index === null ? null : Math.min(Math.max(index, 0), this.xs.length - 1);
    const x = this.xs[this.cursor];
    const { start, end } = this.range;
    if (x < start || x > end) this.show(x - (end - start) / 2, end - start);
    for (const panel of this.panels) panel.read(x);
  }
}

function nearest(xs, x) {
  let best = 0;
  xs.forEach((value, i) => {
    if (Math.abs(value - x) < Math.abs(xs[best] - x)) best = i;
  });
  return best;
}

class Panel {
  constructor(parent, chart, link, look) {
    Object.assign(this, { chart, link, look, drawn: new Map() });
    this.root = element("div", parent, { className: "panel" });
    this.head();
    this.target = element("div", this.root, { className: "plot", tabIndex: 0, role: "application" });
    this.target.ariaLabel = `Chart: ${chart.title || chart.y_label}. Arrow keys read values; plus and minus zoom.`;
    this.readout = element("div", this.root, { className: "readout" });
    if (chart.x_label) element("div", this.root, { className: "x-label", textContent: chart.x_label });
    this.target.addEventListener("keydown", (event) => this.key(event));
    this.target.addEventListener("wheel", (event) => this.wheel(event));
    this.target.addEventListener("focusin", () => (this.readout.ariaLive = "polite"));
    this.target.addEventListener("focusout", () => {
      this.readout.ariaLive = "off";
      link.point(null);
    });
  }

  head() {
    const { chart, link } = this;
    const head = element("div", this.root, { className: "panel-head" });
    if (chart.title) element("strong", head, { textContent: chart.title });
    if (chart.y_label) element("span", head, { textContent: chart.y_label });
    const labelled = new Map(chart.layers.filter((layer) => layer.label).map((layer) => [layer.label, layer]));
    for (const [label, layer] of labelled) {
      const entry = element("span", head);
      element("i", entry, { className: "key" }).style.cssText = this.symbol(layer);
      entry.append(label);
    }
    if (!chart.link) return;
    const buttons = element("span", head, { className: "zoom" });
    for (const [textContent, ariaLabel, factor] of [["+", "Zoom in", 0.5], ["−", "Zoom out", 2], ["All", "Show all", 1e9]]) {
      element("button", buttons, { textContent, ariaLabel, tabIndex: -1, onclick: () => link.zoom(factor) });
    }
  }

  symbol(layer) {
    const colour = this.colour(layer);
    if (layer.kind === "Points") {
      const fill = layer.role === "highlight" ? "none" : colour;
      return `width:6px;height:6px;border-radius:50%;border:1.5px solid ${colour};background:${fill}`;
    }
    if (layer.kind === "Band" || layer.start < layer.end) {
      const depth = 1 + this.chart.layers.filter((other) => other.x === layer.x && other.low?.[0] < layer.low?.[0]).length;
      return `height:0.6rem;background:${colour};opacity:${0.17 * depth}`;
    }
    return `border-top:2px ${layer.role in DASHES || layer.kind === "Span" ? "dashed" : "solid"} ${colour}`;
  }

  colour(layer) {
    const { groups, colours } = this.look;
    return Number.isInteger(layer.group) ? groups[layer.group % groups.length] : colours[layer.role];
  }

  // Plots are built when they first come into view, so that the page opens at once.
  async build() {
    if (this.plot) return;
    const { chart, link, look } = this;
    this.pan = new Bokeh.PanTool({ dimensions: "width" });
    const pinch = new Bokeh.WheelZoomTool({ dimensions: "width", modifiers: { ctrl: true }, maintain_focus: false });
    const plot = (this.plot = Bokeh.Plotting.figure({
      x_range: new Bokeh.Range1d({ ...link.range, bounds: link.whole }),
      y_range: new Bokeh.Range1d(),
      x_axis_type: chart.grain ? "datetime" : chart.x_log ? "log" : "linear",
      y_axis_type: chart.y_log ? "log" : "linear",
      sizing_mode: "stretch_both",
      tools: [this.pan, pinch],
      active_scroll: pinch,
      active_drag: null,
      toolbar_location: null,
      context_menu: null,
      outline_line_color: null,
      min_border_left: chart.link ? 52 : 0,
      min_border_right: 14,
    }));
    const [bottom, left] = [plot.below[0], plot.left[0]];
    const text = { major_label_text_font: look.font, major_label_text_font_size: "13px", major_label_text_color: look.muted };
    bottom.setv({ ...text, axis_line_color: look.muted, major_tick_line_color: look.muted, major_tick_in: 0, minor_tick_line_color: null });
    left.setv({ ...text, axis_line_color: null, major_tick_line_color: null, minor_tick_line_color: null });
    left.ticker.desired_num_ticks = 4;
    if (!chart.y_log) left.formatter.doFormat = (ticks) => ticks.map((tick) => this.number(tick, Math.abs(ticks[1] - ticks[0]), true));
    for (const grid of plot.center) grid.grid_line_color = grid.dimension === 1 ? look.grid : null;
    this.horizontalTicks(bottom);
    if (chart.y_ticks.length || heatOf(chart)) this.namedHeights(left);
    chart.layers.forEach((layer) => this.draw(layer));
    this.rule = new Bokeh.Span({ dimension: "height", line_color: look.muted, visible: false });
    plot.add_layout(this.rule);
    const hover = (event) => {
      const x = Math.min(Math.max(event.x, link.range.start), link.range.end);
      this.height = event.y;
      const index = nearest(link.xs, this.namedPoint(x, event.y)?.x ?? x);
      if (link.xs[index] >= link.range.start && link.xs[index] <= link.range.end) link.point(index);
    };
    plot.on_event("mousemove", hover);
    plot.on_event("tap", hover);
    plot.on_event("mouseleave", () => matchMedia("(hover: hover)").matches && link.point(null));
    plot.on_event("doubletap", () => link.zoom(1e9));
    plot.x_range.change.connect(() => link.follow(plot.x_range));
    link.panels.push(this);
    this.rescale();
    await Bokeh.Plotting.show(plot, this.target);
    this.root.dataset.drawn = "";
  }

  namedHeights(axis) {
    const { start, end } = heatOf(this.chart) ? { start: heatOf(this.chart).y[0], end: 0.5 } : this.plot.y_range;
    const names = new Map();
    const most = Math.max(16, Math.floor(this.target.clientWidth / 18));
    let last = Infinity;
    for (const [y, name] of this.chart.y_ticks.toSorted((a, b) => b[0] - a[0])) {
      if (((last - y) / (end - start)) * (this.target.clientHeight - 30) < 14) continue;
      names.set((last = y), name.length > most ? `${name.slice(0, most - 1)}…` : name);
    }
    axis.ticker = new Bokeh.FixedTicker({ ticks: [...names.keys()] });
    axis.formatter.doFormat = (ticks) => ticks.map((tick) => names.get(tick).replaceAll("$", "$\u200b"));
  }

  // The named point nearest to a place on the screen.
  namedPoint(x, y) {
    const [wide, high] = [this.plot.x_range, this.plot.y_range].map(({ start, end }) => end - start);
    let best;
    for (const layer of this.chart.layers) {
      layer.names?.forEach((name, i) => {
        const distance = y === undefined ? Math.abs(layer.x[i] - x) : Math.hypot((layer.x[i] - x) / wide, (layer.y[i] - y) / high);
        if (!best || distance < best.distance) best = { distance, name, label: layer.label, x: layer.x[i] };
      });
    }
    return best;
  }

  // What a heat map or a map of named points says at the cursor.
  caption(x) {
    const heat = heatOf(this.chart);
    if (!heat) {
      const point = this.namedPoint(x);
      return point && [point.name, point.label].filter(Boolean).join("\n");
    }
    const row = Math.min(Math.max(Math.round(-(this.height ?? 0)), 0), heat.row_names.length - 1);
    const value = heat.values[row * heat.column_names.length + x];
    return [heat.row_names[row], heat.column_names[x], Number.isNaN(value) ? "Missing" : this.number(value, heat.limit / 100)].join("\n");
  }

  horizontalTicks(axis) {
    const { chart } = this;
    axis.ticker.desired_num_ticks = Math.max(2, Math.floor(this.target.clientWidth / 110));
    if (chart.x_ticks.length || heatOf(chart)) {
      const room = this.target.clientWidth / (16 + 7 * Math.max(1, ...chart.x_ticks.map(([, name]) => name.length)));
      const names = new Map(chart.x_ticks.filter((_, i) => i % Math.ceil(chart.x_ticks.length / room) === 0));
      axis.ticker = new Bokeh.FixedTicker({ ticks: [...names.keys()] });
      axis.formatter.doFormat = (ticks) => ticks.map((tick) => names.get(tick).replaceAll("$", "$\u200b"));
    } else if (chart.grain) {
      axis.formatter.setv({ days: "%e %b %Y", months: "%b %Y", hours: "%e %b %H:%M", hourmin: "%e %b %H:%M", minutes: "%H:%M", minsec: "%T", seconds: "%T" });
    } else if (chart.x_log) {
      axis.formatter = new Bokeh.BasicTickFormatter();
    }
  }

  draw(layer) {
    const { plot } = this;
    const color = this.colour(layer);
    const stroke = { line_color: color, line_width: WIDTHS[layer.role], line_dash: { value: DASHES[layer.role] ?? [] } };
    let model;
    if (layer.kind === "Span") {
      model =
        layer.start === layer.end
          ? new Bokeh.Span({ dimension: "height", location: layer.start, ...stroke, line_width: layer.bold ? 3.5 : 1.2, line_dash: layer.bold ? [] : [6, 3] })
          : new Bokeh.BoxAnnotation({ left: layer.start, right: layer.end, fill_color: color, fill_alpha: layer.bold ? 0.3 : 0.13, line_color: null });
      plot.add_layout(model);
    } else if (layer.kind === "Heat") {
      const [rows, columns] = [layer.row_names.length, layer.column_names.length];
      const image = Bokeh.require("core/util/ndarray").ndarray(layer.values, { shape: [rows, columns], dtype: "float64" });
      const color_mapper = new Bokeh.LinearColorMapper({ palette: gradient(this.look.heat, 33), low: -layer.limit, high: layer.limit, nan_color: this.look.missing });
      const source = new Bokeh.ColumnDataSource({ data: { image: [image] } });
      model = plot.image({ image: { field: "image" }, source, x: -0.5, y: 0.5 - rows, dw: columns, dh: rows, origin: "top_left", color_mapper });
    } else {
      const [low, high] = heights(layer);
      const source = new Bokeh.ColumnDataSource({ data: { x: layer.x, y: low, high: high ?? low } });
      const [x, y] = [{ field: "x" }, { field: "y" }];
      if (layer.kind === "Line") model = plot.line({ x, y, source, ...stroke, line_join: "round", ...layer.look });
      if (layer.kind === "Stems") model = plot.segment({ x0: x, x1: x, y0: 0, y1: y, source, ...stroke });
      if (layer.kind === "Band") model = plot.varea({ x, y1: y, y2: { field: "high" }, source, fill_color: color, fill_alpha: 0.17 });
      if (layer.kind === "Points") {
        const ring = { size: layer.bold ? 20 : 10, fill_color: null, line_color: color, line_width: layer.bold ? 3.5 : 1.6 };
        const dot = { size: layer.x.length > 500 ? 2.5 : 4, fill_color: color, line_color: null };
        if (layer.role === "landmark") Object.assign(dot, { marker: "diamond", size: 12, line_color: "white" });
        model = plot.scatter({ x, y, source, ...(layer.role === "highlight" ? ring : dot) });
      }
    }
    this.drawn.set(layer, model);
    return model;
  }

  update(layer, y) {
    layer.y = y;
    const source = this.drawn.get(layer)?.data_source;
    if (source) source.data = { ...source.data, y };
    if (this.plot) this.rescale();
  }

  // The vertical range follows what is in view. A finger drags the chart only once it is zoomed, and else the page.
  rescale() {
    const { start, end } = this.link.range;
    let [low, high] = [Infinity, -Infinity];
    for (const layer of this.chart.layers) {
      for (const ys of heights(layer)) {
        ys.forEach((y, i) => {
          if (layer.kind === "Heat") [low, high] = ys;
          if (!Number.isFinite(y) || (this.chart.y_log && y <= 0)) return;
          if ((layer.x[i] >= start && layer.x[i] <= end) || ys.length === 2) [low, high] = [Math.min(low, y), Math.max(high, y)];
        });
      }
      if (layer.kind === "Stems") [low, high] = [Math.min(low, 0), Math.max(high, 0)];
    }
    if (low <= high) [low, high] = padded(low, high, heatOf(this.chart) ? 0 : 0.06, this.chart.y_log);
    if (low < high) this.plot.y_range.setv({ start: low, end: high });
    this.pan.active = this.link.zoomed;
  }

  number(value, precision, compact = false) {
    const digits = Math.floor(Math.log10(Math.abs(value) || 1)) - Math.floor(Math.log10(precision || 1) + 1e-9) + 1;
    const size = Math.abs(value);
    const notation = size && (size < 1e-5 || size >= 1e15) ? "scientific" : compact && size >= 1e6 ? "compact" : "standard";
    const maximumSignificantDigits = Math.min(Math.max(digits, 1), 15);
    return (value + 0).toLocaleString("en", { maximumSignificantDigits, notation }).replace("-", "−");
  }

  name(x) {
    const { grain, x_ticks } = this.chart;
    if (grain) return new Date(x).toLocaleString("en-GB", { ...DATE_PARTS[grain], timeZone: "UTC" });
    return new Map(x_ticks).get(x) ?? String(+x.toPrecision(7));
  }

  read(x) {
    // Thinned charts keep different rows, so each reads its own nearest.
    const own = this.chart.layers.filter((layer) => layer.x?.length > 2 && !layer.names?.length).map((layer) => layer.x[nearest(layer.x, x)]);
    const close = own[nearest(own, x)];
    if (Math.abs(close - x) < (this.link.range.end - this.link.range.start) / 200) x = close;
    this.rule.setv({ visible: x !== undefined, location: x ?? null });
    const precision = (this.plot.y_range.end - this.plot.y_range.start) / 1000;
    const lines = [];
    for (const layer of x === undefined ? [] : this.chart.layers) {
      const i = layer.role === "reference" ? -1 : (layer.x?.indexOf(x) ?? -1);
      const values = heights(layer).map((ys) => ys[i]);
      if (i < 0 || !values.every(Number.isFinite)) continue;
      const label = layer.label || (layer.kind === "Band" ? "Range" : layer.role === "fit" ? "Fit" : "Value");
      const exact = (value) => (Number.isInteger(value) ? Math.min(precision, 1) : precision);
      lines.push(`${label}: ${values.map((value) => this.number(value, exact(value))).join(" to ")}`);
    }
    this.readout.textContent = (x !== undefined && this.caption(x)) || (lines.length ? [this.name(x), ...lines].join("\n") : "");
    const onLeft = x > (this.link.range.start + this.link.range.end) / 2;
    Object.assign(this.readout.style, { top: `${this.target.offsetTop + 4}px`, left: onLeft ? "56px" : "", right: onLeft ? "" : "14px" });
  }

  // The wheel scrolls the page, unless Ctrl is down or the reader has chosen this chart.
  wheel(event) {
    if (event.ctrlKey || !this.target.matches(":focus-within")) return;
    event.preventDefault();
    this.link.zoom(Math.exp(event.deltaY / 600));
  }

  climb(rows) {
    this.height = Math.min(Math.max(Math.round(this.height ?? 0) + rows, 1 - heatOf(this.chart).row_names.length), 0);
    this.link.point(this.link.cursor ?? 0);
  }

  key(event) {
    const { link } = this;
    const stride = event.shiftKey ? Math.ceil(link.xs.length / 20) : 1;
    const first = link.xs.findIndex((x) => x >= link.range.start);
    const action = {
      ArrowRight: () => link.point(link.cursor === null ? first : link.cursor + stride),
      ArrowLeft: () => link.point(link.cursor === null ? link.xs.findLastIndex((x) => x <= link.range.end) : link.cursor - stride),
      ...(heatOf(this.chart) && { ArrowDown: () => this.climb(-stride), ArrowUp: () => this.climb(stride) }),
      Home: () => link.point(0),
      End: () => link.point(Infinity),
      "+": () => link.zoom(0.5),
      "=": () => link.zoom(0.5),
      "-": () => link.zoom(2),
      0: () => link.zoom(1e9),
      Escape: () => link.point(null),
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  }
}
