// The chosen provider's hint, and a filter for a long list of models.
import { say } from "./words.js";

const LONG_LIST = 12;
const form = document.querySelector(".provider-form");
const hint = Object.assign(document.createElement("div"), { className: "help" });
const filter = Object.assign(document.createElement("input"), { type: "search", placeholder: say("filter"), ariaLabel: say("filterModels") });
const boxes = () => form.querySelectorAll("[name=ticked]");

function showHint() {
  const kind = form.elements.kind;
  if (!kind) return;
  hint.textContent = kind.selectedOptions[0].dataset.hint;
  kind.after(hint);
}

function narrow() {
  const words = filter.value.trim().toLowerCase();
  for (const box of boxes()) box.closest("div").hidden = !box.value.toLowerCase().includes(words);
}

function equip() {
  showHint();
  if (boxes().length <= LONG_LIST) return;
  form.querySelector(".choices").before(filter);
  narrow();
}

form.addEventListener("change", showHint);
filter.addEventListener("input", narrow);
filter.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
// forms.js replaces the fields after each attempt.
new MutationObserver(() => {
  equip();
  form.querySelector("[role=alert], .error, .choices:has(input)")?.scrollIntoView({ block: "center" });
}).observe(form, { childList: true });
equip();
