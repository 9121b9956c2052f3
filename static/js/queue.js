// The queue opens on its first call. That call stays in view, also after a reconnect or a reload, whoever decides it.
const detail = document.getElementById("queue-detail");
const shown = () => detail.querySelector(".review");

document.addEventListener("htmx:ws:before:connection", ({ detail: { connection } }) => {
  const url = new URL(connection.url);
  url.searchParams.set("call", shown()?.dataset.call ?? "");
  connection.url = url.href;
});

function keepInAddress() {
  // A phone shows only the list until a call is opened.
  if (shown()?.offsetParent) history.replaceState(null, "", shown().dataset.url + location.search);
}

keepInAddress();
detail.addEventListener("htmx:after:settle", keepInAddress);

function move(step) {
  const rows = [...document.querySelectorAll(".queue-row")];
  const at = rows.findIndex((row) => row.ariaCurrent);
  rows[at < 0 ? 0 : at + step]?.click();
}

// A key is for a call that the reviewer has had in view, not for one that has only just arrived.
let arrival = { call: shown()?.dataset.call, at: 0 };
detail.addEventListener("htmx:after:settle", () => {
  if (shown()?.dataset.call !== arrival.call) arrival = { call: shown()?.dataset.call, at: Date.now() };
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape" && event.target.matches(".review-actions input")) return event.target.blur();
  const isTyping = event.target.matches("input, textarea, select") || document.querySelector("dialog[open], .menu:popover-open");
  if (isTyping || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const key = event.key.toLowerCase();
  if (key === "j" || key === "k") return move(key === "j" ? 1 : -1);
  const control = [...document.querySelectorAll("[aria-keyshortcuts]")].find((each) => each.ariaKeyShortcuts === key);
  if (!control?.offsetParent || (detail.contains(control) && Date.now() - arrival.at < 1000)) return;
  event.preventDefault();
  if (control.matches("input")) control.focus();
  else control.click();
});
