import { toast } from "./toasts.js";
import { say } from "./words.js";

const csrfToken = document.querySelector("meta[name=csrf-token]").content;

document.addEventListener("htmx:config:request", ({ detail }) => {
  detail.ctx.request.headers["X-CSRFToken"] = csrfToken;
});

// By the second half of a double click, Stop may stand where Send stood, or the next card's Approve where this one's did.
document.addEventListener(
  "click",
  (event) => {
    if (event.detail < 2 || event.target.closest(".stepper")) return;
    if (!event.target.closest("button:is([hx-post], [form]), [hx-post] button")) return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);

// Forms that wait for another server show it, and cannot be sent twice.
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!form.matches("[data-busy]")) return;
  if (form.ariaBusy) return event.preventDefault();
  form.ariaBusy = "true";
  if (form.matches("[data-in-place]")) {
    event.preventDefault();
    submitInPlace(form);
  }
});

// The server never sends a secret back, so a form with errors is patched here and keeps what was typed into it.
async function submitInPlace(form) {
  const typed = new FormData(form);
  const answer = await fetch(form.action, { method: "POST", body: typed, headers: { "X-In-Place": "true" } }).catch(() => null);
  if (answer?.headers.has("HX-Redirect")) return location.assign(answer.headers.get("HX-Redirect"));
  form.ariaBusy = null;
  if (!answer?.ok) return toast(say("notSaved"));
  const page = new DOMParser().parseFromString(await answer.text(), "text/html");
  form.replaceChildren(...page.querySelector("[data-in-place]").children);
  for (const field of form.querySelectorAll("input[type=password], textarea")) field.value = typed.get(field.name);
  form.querySelector("[aria-invalid]")?.focus();
}

addEventListener("pageshow", () => {
  for (const form of document.querySelectorAll("form[aria-busy]")) form.ariaBusy = null;
});
