// Ticks in a table of alike calls. A tick is for one revision of one call, wherever a live update moves its row.
const form = document.getElementById("alike");
const table = document.getElementById("alike-table");
const results = document.getElementById("alike-results");
const tally = document.getElementById("alike-tally");
const note = form.elements.reason;
const KEY = `ticks:${document.querySelector(".shell").dataset.user}:${note.dataset.note}`; // to last while a call is opened
const boxes = () => [...table.querySelectorAll("[name=call]")];
let ticked = new Set(JSON.parse(sessionStorage.getItem(KEY)));
let isDeciding = false;

// Floats would not add up exactly.
function total(amounts) {
  const parts = amounts.map((amount) => amount.split("."));
  const places = Math.max(...parts.map(([, fraction = ""]) => fraction.length));
  const sum = parts.reduce((sum, [whole, fraction = ""]) => sum + BigInt(whole + fraction.padEnd(places, "0")), 0n);
  const digits = (sum < 0 ? -sum : sum).toString().padStart(places + 1, "0");
  const point = digits.length - places;
  const whole = (sum < 0 ? "-" : "") + BigInt(digits.slice(0, point)).toLocaleString("en");
  const fraction = digits.slice(point).replace(/0+$/, "");
  return fraction ? `${whole}.${fraction.padEnd(2, "0")}` : whole;
}

function sums(rows) {
  const cells = rows.flatMap((row) => [...row.querySelectorAll("[data-amount], [data-uncounted]")]);
  return [...Map.groupBy(cells, (cell) => cell.dataset.label)].map(([label, column]) => {
    const counted = column.filter((cell) => cell.dataset.amount);
    const byUnit = [...Map.groupBy(counted, (cell) => cell.dataset.unit)];
    const totals = byUnit.map(([unit, alike]) => `${total(alike.map((cell) => cell.dataset.amount))} ${unit}`.trim());
    if (counted.length < column.length) totals.push(tally.dataset.uncounted.replace("{count}", column.length - counted.length));
    return `${label}: ${totals.join(" + ")}`;
  });
}

function inWords(rows) {
  if (isDeciding) return tally.dataset.deciding;
  if (!rows.length) return tally.dataset.none;
  const words = [tally.dataset.ticked.replace("{count}", rows.length), ...sums(rows)];
  const odd = rows.filter((row) => row.matches("[data-odd]")).length;
  if (odd) words.push(tally.dataset.odd.replace("{count}", odd));
  return words.join(" · ");
}

function show() {
  const all = boxes();
  for (const box of all) box.checked = ticked.has(box.value);
  const chosen = all.filter((box) => box.checked);
  // A call that has lost its box is not ticked again if it gets it back.
  ticked = new Set(chosen.map((box) => box.value));
  sessionStorage.setItem(KEY, JSON.stringify([...ticked]));

  const tickAll = document.getElementById("tick-all");
  if (tickAll) {
    tickAll.checked = chosen.length > 0 && chosen.length === all.length;
    tickAll.indeterminate = chosen.length > 0 && chosen.length < all.length;
  }
  const rows = chosen.map((box) => box.closest("tr"));
  const words = inWords(rows);
  if (tally.textContent !== words) tally.textContent = words;
  note.required = rows.some((row) => row.matches("[data-needs-note]"));
  note.placeholder = note.required ? note.dataset.needed : note.dataset.optional;
  for (const button of form.elements.decision) button.disabled = isDeciding || !rows.length;
}

table.addEventListener("change", ({ target }) => {
  for (const box of target.id === "tick-all" ? boxes() : [target]) {
    if (target.checked) ticked.add(box.value);
    else ticked.delete(box.value);
  }
  show();
});

for (const type of ["htmx:before:request", "htmx:finally:request"]) {
  form.addEventListener(type, () => {
    isDeciding = type === "htmx:before:request";
    show();
  });
}

new MutationObserver(show).observe(table, { subtree: true, childList: true, attributes: true });
show();

new MutationObserver(() => {
  const voted = new Set([...results.querySelectorAll("[data-voted]")].map((line) => line.dataset.voted));
  ticked = new Set([...ticked].filter((value) => !voted.has(value.split(":")[0])));
  if (!results.querySelector("[data-refused]")) {
    note.value = "";
    note.dispatchEvent(new Event("input", { bubbles: true }));
  }
  show();
  results.focus();
  results.scrollIntoView();
}).observe(results, { childList: true });

// No key decides: with many calls ticked, a stray one would cost too much.
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape" && event.target === note) return note.blur();
  const isTyping = event.target.matches("input:not([type=checkbox]), textarea, select") || document.querySelector("dialog[open]");
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  const key = event.key.toLowerCase();
  if (key === "n") {
    event.preventDefault();
    note.focus();
  } else if (key === "j" || key === "k") {
    const rows = [...table.querySelectorAll("tr:has(input:enabled, a)")];
    const next = rows[rows.indexOf(event.target.closest("tr")) + (key === "j" ? 1 : -1)];
    next?.querySelector("input, a").focus();
  }
});
