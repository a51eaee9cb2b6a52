"use strict";

const NARROW = 520;
const LARGEST_FIT = 1.6;
// The marks around italics, as in plots/italics.py.
const [ITALIC, MARKS] = ["\ufdd0", /[\ufdd0\ufdd1]/];
const STYLE = [
  {
    selector: "node",
    style: {
      label: (node) => unmarked(node.data("label")),
      // A canvas sets a whole label in one style.
      "font-style": (node) => (node.data("label").includes(ITALIC) ? "italic" : "normal"),
      width: "data(size)",
      height: "data(size)",
      "background-color": "data(colour)",
      "border-color": "#222",
      "border-width": 0.7,
      color: "#222",
      "font-size": 9.5,
      "text-wrap": "wrap",
      "text-justification": "auto",
      "text-background-color": "#fff",
      "text-background-opacity": 0.82,
    },
  },
  {
    selector: "edge",
    style: {
      width: "data(width)",
      "curve-style": "straight",
      "line-color": "data(colour)",
      "line-cap": "round",
      "line-outline-color": "#666",
      "line-outline-width": 0.9,
    },
  },
  { selector: "edge[?outlined]", style: { "line-outline-color": "#000", "line-outline-width": 3, "z-index": 1 } },
  {
    selector: "edge[?opposite]",
    style: { "line-style": "dashed", "line-dash-pattern": (edge) => [5, edge.data("width") + 5] },
  },
  { selector: ".faded", style: { opacity: 0.35, "line-outline-width": 0 } },
  { selector: "node.chosen", style: { "border-width": 2.5 } },
];

function unmarked(text) {
  return text.split(MARKS).join("");
}

// Users' text only ever goes in as a text node.
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  for (const child of children) {
    if (typeof child !== "string") made.append(child);
    else made.append(...child.split(MARKS).map((part, place) => (place % 2 ? element("i", "", part) : part)));
  }
  return made;
}

function bar([start, end]) {
  const fill = element("span", end < start ? "below" : "above");
  Object.assign(fill.style, { left: `${100 * Math.min(start, end)}%`, width: `${100 * Math.abs(end - start)}%` });
  return element("span", "bar", fill);
}

function listing(kind, heading, measure, rows) {
  const line = ({ label, n, mean, bar: ends }) => {
    const cells = [element("td", "", label), element("td", "number", n), element("td", "number", mean)];
    return element("tr", "", ...cells, ...(kind === "group" ? [element("td", "", ends ? bar(ends) : "")] : []));
  };
  const last = Object.assign(element("th", "", measure), { colSpan: kind === "group" ? 2 : 1 });
  const head = element("tr", "", element("th", "", heading), element("th", "number", "Samples"), last);
  return element("table", `bars ${kind}`, element("thead", "", head), element("tbody", "", ...rows.map(line)));
}

function panel({ name, facts, chart, rules }, measure) {
  return [
    element("h3", "", name),
    ...facts.map((fact) => element("p", "", fact)),
    element("h4", "", "In the data"),
    listing("group", chart.heading, measure, chart.rows),
    element("h4", "", rules.heading),
    listing("rule", "Rule", measure, rules.rows),
  ];
}

class Explorer {
  constructor(root) {
    const [zoomIn, zoomOut, reset] = root.querySelectorAll("button");
    [this.graph, this.details, this.picker] = [".graph", "aside", "select"].map((part) => root.querySelector(part));
    this.network = JSON.parse(root.querySelector("script").textContent);
    this.hint = this.details.firstElementChild;
    this.cy = cytoscape({
      container: this.graph,
      elements: [...this.network.nodes, ...this.network.edges].map((data) => ({ data })),
      layout: { name: "preset" },
      minZoom: 0.2,
      maxZoom: 6,
      autounselectify: true,
      boxSelectionEnabled: false,
      style: STYLE,
    });
    for (const [label, items] of [["Nodes", this.network.nodes], ["Edges", this.network.edges]]) {
      const options = items.map((item) => new Option(unmarked(item.name), item.id));
      if (items.length) this.picker.append(Object.assign(element("optgroup", "", ...options), { label }));
    }
    this.picker.addEventListener("change", () => this.show(this.picker.value));
    // Labels take no clicks of their own, so that an edge under one can be reached.
    this.cy.on("tap", ({ target, position }) => this.show(target === this.cy ? this.labelAt(position) : target.id()));
    this.cy.on("mouseover mouseout", "node, edge", ({ type }) => {
      this.graph.style.cursor = type === "mouseover" ? "pointer" : "";
    });
    // A swipe and the plain wheel never reach Cytoscape, and so scroll the page. A tap arrives as a click.
    root.addEventListener("touchstart", (event) => event.stopPropagation(), { capture: true, passive: true });
    root.addEventListener("wheel", (event) => event.ctrlKey || event.stopPropagation(), { capture: true, passive: true });
    // Cytoscape remembers where it lies, which a filtered table or an opened section above it changes.
    root.addEventListener("pointerdown", () => this.cy.resize(), { capture: true });
    zoomIn.addEventListener("click", () => this.zoomBy(1.3));
    zoomOut.addEventListener("click", () => this.zoomBy(1 / 1.3));
    reset.addEventListener("click", () => {
      this.show("");
      this.arrange();
    });
    let arrangedWidth = 0;
    new ResizeObserver(() => {
      if (this.graph.clientWidth && this.graph.clientWidth !== arrangedWidth) {
        arrangedWidth = this.graph.clientWidth;
        requestAnimationFrame(() => this.arrange());
      }
    }).observe(this.graph);
  }

  labelAt({ x, y }) {
    const under = this.cy.nodes().filter((node) => {
      const { x1, x2, y1, y2 } = node.boundingBox({ includeNodes: false, includeOverlays: false });
      return x1 <= x && x <= x2 && y1 <= y && y <= y2;
    });
    return under.length ? under[0].id() : "";
  }

  show(id) {
    this.picker.value = id;
    this.cy.elements().removeClass("faded chosen");
    this.details.classList.toggle("picked", Boolean(id));
    if (!id) return this.details.replaceChildren(this.hint);
    const chosen = this.cy.getElementById(id).addClass("chosen");
    const whole = chosen.union(chosen.connectedNodes());
    this.cy.elements().not(chosen.isNode() ? chosen.closedNeighborhood() : whole).addClass("faded");
    this.details.replaceChildren(...panel(chosen.data(), this.network.measure));
    this.details.scrollTop = 0;
    this.reveal(whole);
  }

  // Brings `items` into the network's frame, and then them and their panel into the window.
  reveal(items) {
    const { cy, graph, details } = this;
    let box = items.renderedBoundingBox();
    if (box.w > cy.width() || box.h > cy.height()) cy.fit(items, 12);
    else if (box.x1 < 0 || box.y1 < 0 || box.x2 > cy.width() || box.y2 > cy.height()) cy.center(items);
    box = items.renderedBoundingBox();
    const frame = graph.getBoundingClientRect();
    const stacked = details.getBoundingClientRect().left < frame.right;
    const room = innerHeight - (stacked ? details.offsetHeight : 0);
    const [top, bottom] = [frame.top + box.y1, frame.top + box.y2];
    if (top < 0 || bottom > room) scrollBy(0, (top + bottom - room) / 2);
    const shown = details.getBoundingClientRect();
    if (shown.top < 0) scrollBy(0, shown.top - 8);
    else if (shown.top > 0.7 * innerHeight) scrollBy(0, shown.top - innerHeight / 2);
  }

  arrange() {
    const { cy, graph } = this;
    const { size, places, sides } = this.network.layouts[graph.clientWidth < NARROW ? "narrow" : "wide"];
    cy.nodes().forEach((node, place) => {
      const [[x, y], [across, down]] = [places[place], sides[place]];
      // A label at a corner is drawn in towards the circle, which does not reach the corner of its box.
      const gap = across && down ? 1.4 - 0.146 * node.data("size") : 2;
      node.position({ x, y }).style({
        "text-halign": ["left", "center", "right"][across + 1],
        "text-valign": ["top", "center", "bottom"][down + 1],
        "text-margin-x": across * gap,
        "text-margin-y": down * gap,
      });
    });
    const tallest = LARGEST_FIT * cy.elements().boundingBox().h + 60;
    graph.style.height = `${Math.max(220, Math.min((size[1] / size[0]) * graph.clientWidth, tallest))}px`;
    cy.resize().fit(undefined, 12);
    cy.zoom(Math.min(cy.zoom(), LARGEST_FIT)).center();
  }

  zoomBy(factor) {
    const { cy } = this;
    cy.zoom({ level: cy.zoom() * factor, renderedPosition: { x: cy.width() / 2, y: cy.height() / 2 } });
  }
}

// On a page of several classes, the later networks are built only once they are about to be seen.
const [first, ...later] = document.querySelectorAll(".explorer");
new Explorer(first);
const watcher = new IntersectionObserver(
  (entries) => {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      watcher.unobserve(target);
      new Explorer(target);
    }
  },
  { rootMargin: "100%" },
);
for (const root of later) watcher.observe(root);
