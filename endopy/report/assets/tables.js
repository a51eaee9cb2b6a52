"use strict";

// Sorts by a column, the other way round on each click. Cells with no number go last either way.
function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const numeric = heading.classList.contains("number");
  const before = heading.getAttribute("aria-sort");
  const sign = (before ? before === "ascending" : numeric) ? -1 : 1;
  const collator = new Intl.Collator(undefined, { numeric: true });
  const compare = (first, second) => {
    const [a, b] = [first, second].map((row) => row.cells[heading.cellIndex]);
    if (!numeric) return sign * collator.compare(a.textContent, b.textContent);
    const [x, y] = [a, b].map((cell) => parseFloat(cell.dataset.key));
    return Number.isNaN(x) || Number.isNaN(y) ? Number.isNaN(x) - Number.isNaN(y) : sign * (x - y);
  };
  body.append(...[...body.rows].sort(compare));
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
}

// One form for a name as the data has it ("s_Clostridium_sp_A") and as the page does ("Clostridium sp. A").
function searchable(text) {
  return text
    .toLowerCase()
    .replace(/(^|\s)[kpcofgst]_+(?=[a-z[])/g, "$1")
    .replace(/[_\s]+/g, " ")
    .replace(/(?<=[a-z])\.(?= |$)|(?<=unnamed) [a-z]+ of/g, "")
    .replace(/[≤≥≠−]/g, (sign) => ({ "≤": "<=", "≥": ">=", "≠": "!=", "−": "-" })[sign])
    .trim();
}

function filterBy(input) {
  const table = document.getElementById(input.getAttribute("aria-controls"));
  const [typed, wanted, rows] = [input.value.trim(), searchable(input.value), [...table.tBodies[0].rows]];
  const holds = ({ textContent: text }) =>
    text.toLowerCase().includes(typed.toLowerCase()) || searchable(text).includes(wanted);
  for (const row of rows) row.hidden = ![...row.cells].some(holds);
  const count = `${rows.filter((row) => !row.hidden).length} of ${"partial" in table.dataset ? "the leading " : ""}${rows.length}`;
  document.getElementById(table.id.replace("table", "count")).textContent = typed && `Filtered by “${typed}”: ${count} rows.`;
}

for (const heading of document.querySelectorAll(".sortable th")) {
  heading.addEventListener("click", () => sortBy(heading));
  heading.addEventListener("keydown", ({ key }) => key === "Enter" && sortBy(heading));
}
// On a narrow screen, each cell names its column.
for (const table of document.querySelectorAll("table.wide")) {
  const headings = [...table.rows[0].cells].map((cell) => cell.textContent);
  for (const cell of table.querySelectorAll("td")) cell.dataset.heading = headings[cell.cellIndex];
}
for (const input of document.querySelectorAll("input[type=search]")) {
  input.addEventListener("input", () => filterBy(input));
  // On the way back to a page that it kept alive, a browser may empty the box and leave the rows as they were.
  addEventListener("pageshow", ({ persisted }) => persisted && setTimeout(() => filterBy(input)));
}
