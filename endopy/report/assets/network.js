"use strict";

const network = JSON.parse(document.getElementById("network-data").textContent);
const [graph, details, picker] = ["graph", "details", "picker"].map((id) => document.getElementById(id));
const hint = details.firstElementChild;
const NARROW = 520;
const LARGEST_FIT = 1.6;

const cy = cytoscape({
  container: graph,
  elements: [...network.nodes, ...network.edges].map((data) => ({ data })),
  layout: { name: "preset" },
  minZoom: 0.2,
  maxZoom: 6,
  autounselectify: true,
  boxSelectionEnabled: false,
  // Until the network is clicked, the wheel and a swipe scroll the page.
  userZoomingEnabled: false,
  userPanningEnabled: false,
  style: [
    {
      selector: "node",
      style: {
        label: "data(label)",
        width: "data(size)",
        height: "data(size)",
        "background-color": "data(colour)",
        "border-color": "#222",
        "border-width": 0.7,
        color: "#222",
        "font-size": 9.5,
        "text-wrap": "wrap",
        "text-justification": "auto",
        "text-events": "yes",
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
    { selector: "edge[?supported]", style: { "line-outline-color": "#000", "line-outline-width": 3, "z-index": 1 } },
    {
      selector: "edge[?opposite]",
      style: { "line-style": "dashed", "line-dash-pattern": (edge) => [5, edge.data("width") + 5] },
    },
    { selector: ".faded", style: { opacity: 0.35, "line-outline-width": 0 } },
    { selector: "node.chosen", style: { "border-width": 2.5 } },
  ],
});

// Users' text only ever goes in as a text node.
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

function bar([start, end]) {
  const fill = element("span");
  Object.assign(fill.style, { marginLeft: `${100 * start}%`, width: `${100 * (end - start)}%` });
  return element("span", "bar", fill);
}

function listing({ heading, rows }, what) {
  const cells = (tag, label, n, ...mean) =>
    element("tr", "", element(tag, "", label), element(tag, "number", n), element(tag, "number", ...mean));
  const lines = rows.map((row) => cells("td", row.label, row.n, row.mean, row.bar ? bar(row.bar) : ""));
  const head = element("thead", "", cells("th", what, "Samples", network.measure));
  return [element("h4", "", heading), element("table", what.toLowerCase(), head, element("tbody", "", ...lines))];
}

function show(id) {
  picker.value = id;
  cy.elements().removeClass("faded chosen");
  if (!id) return details.replaceChildren(hint);
  const chosen = cy.getElementById(id).addClass("chosen");
  const near = chosen.isNode() ? chosen.closedNeighborhood() : chosen.union(chosen.connectedNodes());
  cy.elements().not(near).addClass("faded");
  const { name, facts, charts, rules } = chosen.data();
  details.replaceChildren(
    element("h3", "", name),
    ...facts.map((fact) => element("p", "", fact)),
    ...charts.flatMap((chart) => listing(chart, "Group")),
    ...listing(rules, "Rule"),
  );
}

function arrange() {
  const { shape, places, sides } = network.layouts[graph.clientWidth < NARROW ? "narrow" : "wide"];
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
  graph.style.height = `${Math.max(220, Math.min(shape * graph.clientWidth, tallest))}px`;
  cy.resize().fit(undefined, 12);
  cy.zoom(Math.min(cy.zoom(), LARGEST_FIT)).center();
}

function zoomBy(factor) {
  cy.userPanningEnabled(true);
  cy.zoom({ level: cy.zoom() * factor, renderedPosition: { x: cy.width() / 2, y: cy.height() / 2 } });
}

for (const [label, items] of [["Nodes", network.nodes], ["Edges", network.edges]]) {
  const options = items.map((item) => new Option(item.name, item.id));
  if (items.length) picker.append(Object.assign(element("optgroup", "", ...options), { label }));
}
picker.addEventListener("change", () => show(picker.value));
cy.on("tap", ({ target }) => {
  show(target === cy ? "" : target.id());
  if (target !== cy && details.offsetTop > graph.offsetTop + graph.offsetHeight) {
    details.scrollIntoView({ block: "nearest", behavior: "smooth" });
  }
});
cy.on("mouseover mouseout", "node, edge", ({ type }) => {
  graph.style.cursor = type === "mouseover" ? "pointer" : "";
});
graph.addEventListener("pointerdown", ({ pointerType }) => {
  if (pointerType === "mouse") cy.userZoomingEnabled(true).userPanningEnabled(true);
});
graph.addEventListener("mouseleave", () => cy.userZoomingEnabled(false));
document.getElementById("zoom-in").addEventListener("click", () => zoomBy(1.3));
document.getElementById("zoom-out").addEventListener("click", () => zoomBy(1 / 1.3));
document.getElementById("reset").addEventListener("click", () => {
  cy.userPanningEnabled(false);
  show("");
  arrange();
});

let arrangedWidth = 0;
new ResizeObserver(() => {
  if (graph.clientWidth && graph.clientWidth !== arrangedWidth) {
    arrangedWidth = graph.clientWidth;
    requestAnimationFrame(arrange);
  }
}).observe(graph);
