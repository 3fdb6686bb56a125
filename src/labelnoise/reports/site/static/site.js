// Filters, sorting, highlighting and the theme. Every number was worked out when the site was written.
"use strict";

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const byId = (id) => document.getElementById(id);
const picked = new Set();
let wanted; // The boards asked for last. Scripts may arrive out of order.

function setTheme(theme) {
  try {
    if (theme) localStorage.setItem("labelnoise-theme", theme);
    theme ??= localStorage.getItem("labelnoise-theme");
  } catch {
    // Some browsers deny storage to a page that was opened from a file.
  }
  if (theme) document.documentElement.dataset.theme = theme;
}

function toggleTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  setTheme((document.documentElement.dataset.theme ?? system) === "dark" ? "light" : "dark");
}

function highlight() {
  document.body.classList.toggle("picking", picked.size > 0);
  for (const element of all("[data-series]")) {
    const on = picked.has(element.dataset.series);
    if (element.matches("button")) element.setAttribute("aria-pressed", on);
    else element.classList.toggle("picked", on);
  }
}

function sortBy(button) {
  const heading = button.closest("th");
  const table = heading.closest("table");
  const order = { ascending: "descending", descending: "ascending" }[heading.ariaSort] ?? button.dataset.order;
  for (const other of all("[aria-sort]", table)) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", order);
  const key = (row) => row.cells[heading.cellIndex].dataset.sort;
  const compare = (a, b) => (heading.matches(".method") ? a.localeCompare(b) : a - b) * (order === "ascending" ? 1 : -1);
  // Unranked methods have a body of their own, so they stay below the ranked ones. Blanks go last.
  for (const body of table.tBodies) body.append(...[...body.rows].sort((a, b) => !key(a) - !key(b) || compare(key(a), key(b))));
}

function showBoards(name, html) {
  if (name !== wanted) return;
  byId("boards").innerHTML = html;
  const backbone = byId("filters").elements.backbone.value;
  const boards = all(".board");
  for (const board of boards) board.hidden = backbone !== "" && board.dataset.backbone !== backbone;
  byId("empty").textContent = boards.some((board) => !board.hidden) ? "" : "No finished, identifiable run has this measure under these filters.";
  highlight();
}

function loadBoards() {
  const { dataset, noise, rate } = byId("filters").elements;
  const matches = ([d, n, r]) => d === dataset.value && n === noise.value && r === rate.value;
  wanted = JSON.parse(byId("fragments").textContent).find(matches)?.[3];
  if (!wanted) return showBoards(wanted, "");
  const script = Object.assign(document.createElement("script"), { src: `boards/${wanted}.js` });
  script.onload = () => script.remove();
  script.onerror = () => {
    showBoards(wanted, "");
    byId("empty").textContent = "These boards could not be loaded. Reload the page.";
  };
  document.head.append(script);
}

// The address holds the filters and the measure, so that a link shows what its sender saw.
function connect(form) {
  for (const [name, value] of new URLSearchParams(location.search)) {
    const control = form.elements.namedItem(name);
    if (control && [...control].some((option) => option.value === value)) control.value = value;
  }
  if (byId("filters") && all("select", form).some((select) => select.value)) loadBoards();
  form.addEventListener("change", (event) => {
    history.replaceState(null, "", `?${new URLSearchParams([...new FormData(form)].filter(([, value]) => value))}`);
    if (event.target.matches("select")) loadBoards();
  });
}

setTheme();
addEventListener("DOMContentLoaded", () => all("form").forEach(connect));
addEventListener("click", (event) => {
  const button = event.target.closest("button");
  if (button?.id === "theme") toggleTheme();
  if (button?.dataset.order) sortBy(button);
  if (button?.dataset.series) {
    if (!picked.delete(button.dataset.series)) picked.add(button.dataset.series);
    highlight();
  }
});
