// Sorting and searching. Only a page of rows is laid out at a time, which keeps thousands of them quick.
"use strict";

const PAGE = 200;
const body = document.querySelector("tbody");
const [search, count, more] = ["search", "count", "more"].map((id) => document.getElementById(id));
const fold = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const rows = [...body.rows].map((row) => ({ row, text: fold([...row.cells].slice(0, -1).map((cell) => cell.textContent).join(" ")) }));
let limit = PAGE;

function refresh() {
  const words = fold(search.value).split(/\s+/);
  let matches = 0;
  for (const { row, text } of rows) {
    row.hidden = !words.every((word) => text.includes(word));
    row.classList.toggle("shown", !row.hidden && ++matches <= limit);
  }
  count.textContent = `Showing ${Math.min(matches, limit).toLocaleString("en")} of ${matches.toLocaleString("en")}`;
  more.hidden = matches <= limit;
}

function sortBy(heading) {
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  const byText = heading.dataset.sort === "text";
  const compare = byText ? new Intl.Collator("en", { numeric: true }).compare : (a, b) => a - b;
  for (const entry of rows) {
    const cell = entry.row.cells[heading.cellIndex];
    entry.key = byText ? cell.textContent : cell.dataset.key;
  }
  rows.sort((a, b) => (a.key && b.key ? sign * compare(a.key, b.key) : !a.key - !b.key)); // empty cells go last
  for (const other of heading.parentNode.cells) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  body.replaceChildren();
  for (const { row } of rows) body.append(row);
  refresh();
}

for (const heading of document.querySelectorAll("th[data-sort]")) {
  const button = Object.assign(document.createElement("button"), { textContent: heading.textContent });
  button.onclick = () => sortBy(heading);
  heading.replaceChildren(button);
}
search.oninput = () => {
  limit = PAGE;
  refresh();
};
more.onclick = () => {
  limit += 5 * PAGE;
  refresh();
};
document.getElementById("controls").hidden = false;
refresh();
