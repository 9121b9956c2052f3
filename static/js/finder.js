// Search from anywhere, with Ctrl-K or ⌘K.
const dialog = document.getElementById("finder");
const field = document.getElementById("finder-words");
const results = document.getElementById("finder-hits");
let asking, answered;

function choose(option) {
  results.querySelector("[aria-selected]")?.removeAttribute("aria-selected");
  field.setAttribute("aria-activedescendant", option?.id ?? "");
  option?.setAttribute("aria-selected", "true");
  option?.scrollIntoView({ block: "nearest" });
}

async function search(wait) {
  asking?.abort();
  const { signal } = (asking = new AbortController());
  await new Promise((done) => setTimeout(done, wait));
  const html = await fetch(`${field.dataset.url}?q=${encodeURIComponent(field.value.toWellFormed())}`, { signal, redirect: "manual" })
    .then((answer) => answer.ok && answer.text())
    .catch(() => null);
  if (signal.aborted) return;
  if (html) results.innerHTML = html;
  else results.replaceChildren(Object.assign(document.createElement("p"), { className: "empty", role: "alert", textContent: results.dataset.failed }));
  choose(results.querySelector("[role=option]"));
}

function open(event) {
  event.preventDefault();
  if (!dialog.open) dialog.showModal();
  field.select();
  answered = search(0);
}

addEventListener("keydown", (event) => {
  if (event.key?.toLowerCase() === "k" && (event.ctrlKey || event.metaKey) && !event.altKey && !event.shiftKey) open(event);
});
document.getElementById("open-finder").addEventListener("click", (event) => event.ctrlKey || event.metaKey || open(event));
field.addEventListener("input", () => (answered = search(120)));
field.addEventListener("keydown", async (event) => {
  if (event.isComposing) return;
  const chosen = () => results.querySelector("[aria-selected]");
  if (event.key === "Escape") dialog.close(); // a search field would only clear itself
  if (event.key === "Enter") {
    await answered; // a quick typist means the results of all that they typed
    chosen()?.click();
  }
  const side = { ArrowDown: "nextElementSibling", ArrowUp: "previousElementSibling" }[event.key];
  if (!side) return;
  event.preventDefault();
  choose(chosen()?.[side] ?? chosen());
});
