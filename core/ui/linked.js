// The browser's half of linked.py. Users' text only ever goes into textContent.

const MOST_RINGS = 12; // a larger selection dims the other points instead
const LONG = 36; // letters in a cell, beyond which it wraps
const NARROW_FONT = 0.77; // the page's font, against the widest that a saved picture may get

export default function ({ parentElement, data, setStateValue }) {
  const views = (parentElement.casekinViews ??= new LinkedViews(parentElement, data));
  views.report = (ids) => setStateValue("selected", ids);
  views.update(data);
  return () => setTimeout(() => views.root.isConnected || views.release());
}

function loadPlotly(path) {
  return (window.casekinPlotly ??= new Promise((onload, onerror) => {
    document.head.append(Object.assign(element("script"), { src: path, onload, onerror }));
  }));
}

function whenPainted(work) {
  const painted = () => new Promise((done) => {
    requestAnimationFrame(() => setTimeout(done));
    setTimeout(done, 200); // a hidden tab paints nothing
  });
  const turn = (window.casekinTurn ?? Promise.resolve()).then(painted).then(work);
  window.casekinTurn = turn.catch(() => {});
  return turn;
}

function element(tag, className = "", text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

function caseOf(customdata) {
  return (Array.isArray(customdata) ? customdata[0] : customdata) || null;
}

class LinkedViews {
  constructor(parent, data) {
    this.root = parent.appendChild(element("div", "ck-linked"));
    this.charts = [];
    this.chosen = data.selected ?? [];
    this.work = loadPlotly(data.plotly);
    // The root's colour follows the theme, and its transition tells when the theme changes.
    this.root.addEventListener("transitionend", (event) => {
      if (event.target === this.root) this.update(this.data);
    });
  }

  get selection() {
    const shown = new Set(this.data.among ?? this.chosen);
    const members = new Map(Object.entries(this.data.members));
    const kept = this.chosen.filter((id) => shown.has(id));
    const ids = kept.length ? kept : this.data.default;
    return new Set(ids.flatMap((id) => [id, ...(members.get(id) ?? [])]));
  }

  update(data) {
    this.data = data;
    while (this.charts.length > data.panels.length) this.charts.pop().release();
    data.panels.forEach((panel, place) => {
      (this.charts[place] ??= new Chart(this)).frame(panel);
    });
    if (JSON.stringify(data.table) !== this.tableSource) {
      this.tableSource = JSON.stringify(data.table);
      this.table?.card.remove();
      this.table = data.table ? new CaseTable(this, data.table) : null;
    }
    this.root.dataset.ready = false;
    const work = (this.work = this.work
      .then(() => this.draw())
      .then(() => (this.root.dataset.ready = work === this.work))
      .catch(reportError));
  }

  async draw() {
    const style = getComputedStyle(this.root);
    this.ink = style.getPropertyValue("--st-text-color").trim() || this.data.ink;
    this.paper = style.getPropertyValue("--st-background-color").trim() || this.data.paper;
    this.font = style.fontFamily;
    await document.fonts.ready; // text is measured once, so its font must be there
    // What is in sight is painted first. The other charts follow, each in a frame of its own.
    const later = this.charts.filter((chart) => !chart.inSight);
    await Promise.all(this.charts.map((chart) => later.includes(chart) || chart.draw()));
    this.mark();
    for (const chart of later) await whenPainted(() => this.charts.includes(chart) && chart.draw());
    this.mark();
  }

  select(ids) {
    if (this.data.still) return;
    this.chosen = [...new Set(ids)];
    this.mark();
    // The marks are painted before the page starts on the server's answer.
    requestAnimationFrame(() => setTimeout(() => this.report(this.chosen)));
  }

  mark() {
    if (this.data.still) return;
    const selection = this.selection;
    this.root.classList.toggle("ck-many", selection.size > MOST_RINGS);
    this.table?.mark(selection);
    this.charts.forEach((chart) => chart.mark(selection));
    this.root.dataset.selected = JSON.stringify([...selection]);
  }

  release() {
    this.charts.splice(0).forEach((chart) => chart.release());
  }
}

class Chart {
  constructor(views) {
    this.views = views;
    this.card = element("figure");
    this.title = element("h3");
    this.plot = element("div", "ck-plot");
    this.caption = element("figcaption");
    Object.assign(this.plot, { tabIndex: 0, role: "group", onkeydown: (event) => this.step(event) });
    const save = element("button", "", "Save image");
    save.onclick = () => this.save();
    const head = element("header");
    head.append(this.title, save);
    this.card.append(head, this.plot, this.caption);
    views.root.insertBefore(this.card, views.table?.card ?? null);
    this.sizes = new ResizeObserver(() => this.resize());
    this.sizes.observe(this.plot);
  }

  frame(panel) {
    this.panel = panel;
    this.card.className = `${panel.title ? "ck-card" : "ck-bare"} ${panel.wide ? "ck-wide" : ""}`;
    this.card.dataset.title = this.title.textContent = panel.title;
    this.card.ariaLabel = this.views.data.alt || panel.title;
    this.caption.textContent = panel.caption;
    const keys = this.views.data.still ? "" : ". The arrow keys select its cases.";
    this.plot.ariaLabel = `${this.card.ariaLabel || "Chart"}${keys}`;
  }

  // A treemap's cases come tile by tile, and any other figure's in the order of their ranks.
  step(event) {
    const step = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 }[event.key];
    const { among, still } = this.views.data;
    if (!step || still || !this.plot.data) return;
    const drawn = new Set(this.plot.data.flatMap(({ customdata, meta }) => [
      ...(Array.isArray(customdata) ? customdata.map(caseOf) : []), ...(meta?.rows ?? []), meta?.case,
    ]).filter(Boolean));
    const ranked = among && this.plot.data[0].type !== "treemap";
    const ids = ranked ? among.filter((id) => drawn.has(id)) : [...drawn];
    const next = ids[ids.indexOf([...this.views.selection][0]) + step];
    event.preventDefault();
    if (next) this.views.select([next]);
  }

  async draw() {
    const { data, ink, paper, font } = this.views;
    const source = this.panel.figure
      .replaceAll(`"${data.font}"`, JSON.stringify(font))
      .replaceAll(`"${data.ink}"`, `"${ink}"`)
      .replaceAll(`"${data.paper}"`, `"${paper}"`);
    if (source === this.source) return;
    const first = !this.source;
    const figure = JSON.parse((this.source = source));
    this.shapes = figure.layout.shapes ?? [];
    this.marked = null;
    this.leastWidth = figure.layout.meta?.least_width ?? 0;
    this.plot.style.minHeight = `${figure.layout.height ?? 320}px`;
    const dragging = figure.layout.dragmode === "lasso" ? ["lasso2d", "pan2d"] : [];
    await Plotly.react(this.plot, figure.data, { ...figure.layout, width: this.width }, {
      ...data.config,
      showTips: false,
      modeBarButtons: [[...dragging, "zoomIn2d", "zoomOut2d", "resetScale2d"]],
      displayModeBar: data.still || figure.data[0]?.type === "treemap" ? false : "hover",
    });
    if (first) this.listen();
  }

  get inSight() {
    const { top, bottom } = this.plot.getBoundingClientRect();
    return top < innerHeight && bottom > 0;
  }

  get width() {
    // A closed expander has no width yet. A figure whose text would overlap scrolls instead.
    return Math.max(this.plot.clientWidth || 600, Math.round(NARROW_FONT * this.leastWidth));
  }

  resize() {
    if (this.plot.layout && this.plot.clientWidth && this.plot.layout.width !== this.width) {
      Plotly.relayout(this.plot, { width: this.width });
    }
  }

  listen() {
    const pick = (point) => {
      const id = point.data.meta?.case || point.data.meta?.rows?.[point.y] || caseOf(point.customdata);
      if (id) this.views.select([id]);
      return id;
    };
    this.plot.on("plotly_click", ({ points }) => {
      if (points[0].data.type !== "treemap") pick(points[0]);
    });
    // Plotly opens the clicked tile unless the handler answers false.
    this.plot.on("plotly_treemapclick", ({ points }) => {
      const id = pick(points[0]);
      return this.panel.drill && (!id || Object.hasOwn(this.views.data.members, id));
    });
    this.plot.on("plotly_selected", (event) => {
      if (this.clearing || (!event?.lassoPoints && !event?.range)) return;
      const ids = event.points.map((point) => caseOf(point.customdata)).filter(Boolean);
      this.lassoed = JSON.stringify([...new Set(ids)]);
      this.views.select(ids);
    });
    this.plot.on("plotly_animated", () => this.views.data.still || this.outline());
    this.plot.on("plotly_deselect", () => this.clearing || this.views.select([]));
  }

  mark(selection) {
    const marked = JSON.stringify([...selection]);
    if (!this.source || marked === this.marked) return;
    if (this.plot.layout.selections?.length && JSON.stringify(this.views.chosen) !== this.lassoed) {
      return this.clearLasso();
    }
    this.marked = marked;
    const many = selection.size > MOST_RINGS;
    const line = { color: this.views.ink, width: 2.5 };
    const shapes = [];
    this.plot.data.forEach((trace, place) => {
      const ids = Array.isArray(trace.customdata) ? trace.customdata.map(caseOf) : [];
      const hits = placesOf(ids, selection);
      if (trace.type === "heatmap") {
        // The halo keeps the outline in sight on pale cells in the dark theme.
        const halo = { color: this.views.paper, width: many ? 2 : 5 };
        shapes.push(...bands(trace, selection, halo).map((band) => ({ ...band, name: "halo" })));
        shapes.push(...bands(trace, selection, many ? { ...line, width: 1 } : line));
      } else if (trace.type === "treemap") {
        this.outline();
      } else if (ids.length) {
        const dim = many || (trace.type === "bar" && selection.size > 0);
        if (dim || trace.selectedpoints) {
          Plotly.restyle(this.plot, { selectedpoints: [dim ? hits : null] }, place);
        }
        const points = dim ? [] : hits.map((hit) => this.plot.calcdata[place][hit]);
        shapes.push(...points.map((point) => ring(point, trace, line)));
      }
    });
    for (const drawn of this.plot.querySelectorAll(".scatterlayer .trace")) {
      drawn.classList.toggle("ck-followed", selection.has(drawn.__data__[0].trace.meta?.case));
    }
    const before = this.plot.layout.shapes?.length ?? 0;
    if (shapes.length || before > this.shapes.length) {
      Plotly.relayout(this.plot, { shapes: [...this.shapes, ...shapes] });
    }
  }

  // An outline that stayed would go on dimming every case outside it.
  async clearLasso() {
    if (this.clearing) return;
    this.clearing = true;
    await Plotly.relayout(this.plot, { selections: [] });
    this.clearing = false;
    this.mark(this.views.selection);
  }

  // A class on the drawn tiles: restyling a treemap lays it out afresh, which takes too long.
  outline() {
    const selection = this.views.selection;
    for (const tile of this.plot.querySelectorAll(".treemap .slice")) {
      const { customdata = [] } = tile.closest(".treemap").__data__[0].trace;
      const id = caseOf(customdata[tile.__data__.data.data.i]);
      tile.classList.toggle("ck-selected", selection.has(id));
    }
  }

  save() {
    // Saved as drawn for a light page, whatever the theme, so that it prints well, and in
    // the figure's own font: the page's would be measured, but is not there to draw the image.
    const figure = JSON.parse(this.panel.figure);
    const filename = (this.panel.title || "figure").toLowerCase().replaceAll(/\W+/g, "-");
    const width = Math.max(this.width, this.leastWidth, 640);
    const size = { width, height: figure.layout.height, scale: 2 };
    Plotly.downloadImage(figure, { format: "png", filename, ...size });
  }

  release() {
    this.sizes.disconnect();
    window.Plotly?.purge(this.plot);
    this.card.remove();
  }
}

function placesOf(ids, selection) {
  return ids.flatMap((id, place) => (selection.has(id) ? [place] : []));
}

function ring(point, trace, line) {
  const radius = (typeof trace.marker?.size === "number" ? trace.marker.size : 12) / 2 + 6;
  return {
    type: "circle", name: "selected", line,
    xref: trace.xaxis ?? "x", xsizemode: "pixel", xanchor: point.x, x0: -radius, x1: radius,
    yref: trace.yaxis ?? "y", ysizemode: "pixel", yanchor: point.y, y0: -radius, y1: radius,
  };
}

// The outer edges of each run of neighbouring cells.
function spans(places) {
  const runs = [];
  for (const place of places) {
    if (runs.at(-1)?.[1] === place - 0.5) runs.at(-1)[1] += 1;
    else runs.push([place - 0.5, place + 0.5]);
  }
  return runs;
}

function bands(trace, selection, line) {
  const [x, y] = [trace.xaxis ?? "x", trace.yaxis ?? "y"];
  const band = { type: "rect", name: "selected", line };
  return [
    ...spans(placesOf(trace.meta?.rows ?? [], selection)).map(([y0, y1]) => (
      { ...band, xref: `${x} domain`, x0: 0, x1: 1, yref: y, y0, y1 })),
    ...spans(placesOf(trace.meta?.columns ?? [], selection)).map(([x0, x1]) => (
      { ...band, yref: `${y} domain`, y0: 0, y1: 1, xref: x, x0, x1 })),
  ];
}

class CaseTable {
  constructor(views, { title, header, rows, ids, colours, caption, prose }) {
    const table = Object.assign(element("table"), { role: "grid", ariaLabel: title });
    table.classList.toggle("ck-prose", prose);
    table.createTHead().insertRow().append(...header.map((name) => element("th", "", name)));
    const body = table.createTBody();
    this.rows = rows.map((cells, place) => {
      const row = body.insertRow();
      row.dataset.case = ids[place];
      row.append(...cells.map((cell) => element("td", cell.length > LONG ? "ck-long" : "", cell)));
      if (colours[place]) {
        const swatch = element("span", "ck-swatch");
        swatch.style.background = colours[place];
        row.firstChild.prepend(swatch);
      }
      row.onclick = () => views.select([ids[place]]);
      row.onkeydown = (event) => {
        const step = { ArrowDown: 1, ArrowUp: -1, Enter: 0, " ": 0 }[event.key];
        const next = this.rows[place + step];
        if (!next) return;
        event.preventDefault();
        next.focus();
        next.click();
      };
      return row;
    });
    this.scroller = element("div", "ck-scroller");
    this.scroller.append(table);
    const head = element("header");
    head.append(element("h3", "", title));
    this.card = views.root.appendChild(element("figure", "ck-card ck-wide"));
    this.card.append(head, this.scroller, element("figcaption", "", caption));
  }

  mark(selection) {
    const first = this.rows.find((row) => selection.has(row.dataset.case)) ?? this.rows[0];
    for (const row of this.rows) {
      row.ariaSelected = selection.has(row.dataset.case);
      row.tabIndex = row === first ? 0 : -1;
    }
    // Only the table scrolls: scrollIntoView would move the page from under the pointer.
    const { scrollTop, clientHeight } = this.scroller;
    const [top, height] = [first?.offsetTop, first?.offsetHeight];
    if (top - height < scrollTop || top + height > scrollTop + clientHeight) {
      this.scroller.scrollTop = top - clientHeight / 2;
    }
  }
}
