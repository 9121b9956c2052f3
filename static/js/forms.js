import { toast } from "./toasts.js";
import { say } from "./words.js";

const csrfToken = document.querySelector("meta[name=csrf-token]").content;

document.addEventListener("htmx:config:request", ({ detail }) => {
  detail.ctx.request.headers["X-CSRFToken"] = csrfToken;
});

// htmx would queue what a second press of Enter asks for, and send it after the first. Elements with hx-sync decide for themselves.
const underWay = new WeakMap();
const contentOf = ({ request }) => `${request.action} ${new URLSearchParams(request.body ?? "")}`;

document.addEventListener("htmx:before:request", ({ detail: { ctx } }) => underWay.set(ctx.sourceElement, ctx));
document.addEventListener("htmx:finally:request", ({ detail: { ctx } }) => {
  if (underWay.get(ctx.sourceElement) === ctx) underWay.delete(ctx.sourceElement);
});
document.addEventListener("htmx:config:request", (event) => {
  const { ctx } = event.detail;
  const first = underWay.get(ctx.sourceElement);
  if (!first || ctx.sourceElement.matches("[hx-sync], .stepper *")) return;
  if (contentOf(first) === contentOf(ctx)) event.preventDefault();
});

document.addEventListener("submit", (event) => {
  if (!event.target.matches("[data-in-place]")) return;
  event.preventDefault();
  submitInPlace(event.target);
});

// The server never sends a secret back, so a form with errors is patched here and keeps what was typed into it.
async function submitInPlace(form) {
  form.ariaBusy = "true";
  const typed = new FormData(form);
  const answer = await fetch(form.action, { method: "POST", body: typed, headers: { "X-In-Place": "true" } }).catch(() => null);
  if (answer?.headers.has("HX-Redirect")) return location.assign(answer.headers.get("HX-Redirect"));
  form.ariaBusy = null;
  if (!answer?.ok) return toast(say("notSaved"));
  const page = new DOMParser().parseFromString(await answer.text(), "text/html");
  const focused = document.activeElement.id;
  form.replaceChildren(...page.querySelector("[data-in-place]").children);
  for (const field of form.querySelectorAll("input[type=password], textarea")) field.value = typed.get(field.name);
  (form.querySelector("[aria-invalid]") ?? document.getElementById(focused))?.focus();
}
