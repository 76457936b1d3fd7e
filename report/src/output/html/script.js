// @ts-check
"use strict";
/* global testNames */

/**
 * A table row and the rows that fold out below it.
 * @typedef {{row: HTMLTableRowElement, children: TreeNode[]}} TreeNode
 */

/** @type {Map<string, () => void>} */
const shortcuts = new Map();

function setUpTheme() {
  const root = document.documentElement;
  // Storage is denied to sandboxed pages, such as those that CI servers show.
  try {
    root.dataset.theme = localStorage.getItem("hipcov-theme") ?? "";
  } catch {}
  document.getElementById("theme")?.addEventListener("click", () => {
    const preferred = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    root.dataset.theme = (root.dataset.theme || preferred) === "dark" ? "light" : "dark";
    try {
      localStorage.setItem("hipcov-theme", root.dataset.theme);
    } catch {}
  });
}

/**
 * @param {HTMLTableSectionElement} body
 * @returns {TreeNode[]}
 */
function readTree(body) {
  /** @type {TreeNode[][]} */
  const levels = [[]];
  for (const row of body.rows) {
    const depth = Number(row.dataset.depth);
    levels[depth + 1] = [];
    levels[depth].push({ row, children: levels[depth + 1] });
  }
  return levels[0];
}

/**
 * Hides the rows that are folded away or that `filter` rejects.
 * @param {TreeNode[]} nodes
 * @param {string} filter
 * @param {boolean} folded
 * @returns {boolean} whether any row matches
 */
function showMatching(nodes, filter, folded) {
  let any = false;
  for (const { row, children } of nodes) {
    const matches = (row.dataset.text ?? "").toLowerCase().includes(filter);
    const closed = !filter && row.querySelector("[aria-expanded=false]") !== null;
    const shown = showMatching(children, filter, folded || closed) || matches;
    row.hidden = folded || !shown;
    any ||= shown;
  }
  return any;
}

/**
 * Sorts each level on its own, so that files stay in their folders.
 * @param {TreeNode[]} nodes
 * @param {number} column
 * @param {number} direction
 * @returns {HTMLTableRowElement[]}
 */
function sortedRows(nodes, column, direction) {
  /** @type {(a: TreeNode, b: TreeNode) => number} */
  const compare = (a, b) => {
    const [x, y] = [a.row.cells[column], b.row.cells[column]];
    return x.dataset.value === undefined
      ? (x.textContent ?? "").localeCompare(y.textContent ?? "", "en", { numeric: true })
      : Number(x.dataset.value) - Number(y.dataset.value);
  };
  return [...nodes]
    .sort((a, b) => direction * compare(a, b))
    .flatMap(({ row, children }) => [row, ...sortedRows(children, column, direction)]);
}

/**
 * @param {HTMLTableElement} table
 * @param {HTMLInputElement} filter
 */
function setUpTree(table, filter) {
  const body = table.tBodies[0];
  const tree = readTree(body);
  const refresh = () => showMatching(tree, filter.value.trim().toLowerCase(), false);
  const headings = [...table.rows[0].cells];
  headings.forEach((heading, column) => {
    heading.addEventListener("click", () => {
      const descending = heading.ariaSort === "ascending";
      headings.forEach((other) => other.removeAttribute("aria-sort"));
      heading.ariaSort = descending ? "descending" : "ascending";
      sortedRows(tree, column, descending ? -1 : 1).forEach((row) => body.append(row));
    });
  });
  for (const button of body.querySelectorAll("[aria-expanded]")) {
    button.addEventListener("click", () => {
      button.ariaExpanded = String(button.ariaExpanded !== "true");
      refresh();
    });
  }
  filter.addEventListener("input", refresh);
  refresh();
}

/**
 * @param {HTMLTableRowElement[]} rows all lines
 * @param {HTMLTableRowElement[]} stops the lines to choose from
 * @param {number} direction
 */
function jump(rows, stops, direction) {
  const current = Number(location.hash.slice("#L".length)) || (direction > 0 ? 0 : rows.length + 1);
  const ordered = direction > 0 ? stops : [...stops].reverse();
  const next = ordered.find((row) => direction * (Number(row.id.slice(1)) - current) > 0) ?? ordered[0];
  if (next) {
    location.replace(`#${next.id}`);
    (next.querySelector("summary") ?? next.querySelector("a"))?.focus({ preventScroll: true });
  }
}

/**
 * Lists the tests that reached the selected line. Each set is a bit mask in hex.
 * @param {HTMLElement} footer
 */
function showTests(footer) {
  const row = document.getElementById(location.hash.slice(1));
  const sets = (footer.dataset.sets ?? "").split(" ");
  footer.replaceChildren();
  for (const side of ["device", "host"]) {
    const set = row?.dataset[side];
    if (set === undefined) continue;
    const mask = BigInt(`0x${sets[Number(set)]}`);
    /** @type {string[]} */
    // @ts-ignore: tests.js defines it.
    const names = testNames;
    const reached = names.filter((_, index) => (mask >> BigInt(index)) & 1n);
    const paragraph = footer.appendChild(document.createElement("p"));
    const label = paragraph.appendChild(document.createElement("b"));
    label.textContent = `Line ${row?.id.slice(1)} ran on the ${side} in: `;
    paragraph.append(reached.join(", "));
  }
  footer.hidden = !footer.hasChildNodes();
}

/**
 * @param {HTMLTableElement} table
 * @param {HTMLElement} footer
 */
function setUpSource(table, footer) {
  const rows = [...table.tBodies[0].rows];
  const gaps = rows.filter((row) => row.classList.contains("gap"));
  for (const [id, direction] of Object.entries({ next: 1, previous: -1 })) {
    const button = /** @type {HTMLButtonElement} */ (document.getElementById(id));
    button.disabled = gaps.length === 0;
    button.addEventListener("click", () => jump(rows, gaps, direction));
    shortcuts.set(id[0], () => button.click());
  }
  shortcuts.set("j", () => jump(rows, rows, 1));
  shortcuts.set("k", () => jump(rows, rows, -1));
  shortcuts.set("u", () => location.assign("../index.html"));
  addEventListener("hashchange", () => showTests(footer));
  showTests(footer);
}

function setUp() {
  setUpTheme();
  const [filter, source, footer] = ["filter", "source", "tests"].map((id) => document.getElementById(id));
  if (filter instanceof HTMLInputElement) {
    document.querySelectorAll("table").forEach((table) => table.matches(".sortable") && setUpTree(table, filter));
    shortcuts.set("/", () => filter.focus());
  }
  if (source instanceof HTMLTableElement && footer) setUpSource(source, footer);
  addEventListener("keydown", (event) => {
    const action = shortcuts.get(event.key);
    if (!action || event.ctrlKey || event.metaKey || event.altKey || event.target === filter) return;
    event.preventDefault();
    action();
  });
}

setUp();
