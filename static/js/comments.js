// The form for a comment on a call, and the choice of earlier turns. notes.js keeps what is typed.
import { isComposing, sendOnEnter } from "./keys.js";
import "./notes.js";
import { toast } from "./toasts.js";
import { say } from "./words.js";

const FIELD = ".write-comment textarea";
let fields = [];
let sending = null; // the text of a comment that has no answer yet

function foldUp(field) {
  const fold = field.closest("details");
  if (fold.contains(document.activeElement)) fold.querySelector("summary").focus();
  fold.open = false;
}

// A draft shows when its form appears. The form goes when its call stops waiting, and a draft must not go unnoticed.
function followForms() {
  const now = [...document.querySelectorAll(FIELD)];
  for (const field of now) {
    if (field.value && !fields.includes(field)) field.closest("details").open = true;
  }
  const isGone = (field) => !document.getElementById(field.id);
  if (fields.some((field) => isGone(field) && field.value && field.value !== sending)) toast(say("notCommented"));
  fields = now;
}

followForms();
document.addEventListener("htmx:after:settle", followForms);

document.addEventListener("keydown", (event) => {
  if (!event.target.matches(FIELD)) return;
  if (event.key === "Escape" && !event.target.value && !isComposing(event)) foldUp(event.target);
  sendOnEnter(event);
});

// The field takes the focus at once. In the queue, a letter that is typed anywhere else can decide the call.
document.addEventListener("click", (event) => {
  const fold = event.target.closest(".write-comment > summary")?.parentElement;
  if (!fold || fold.open) return;
  event.preventDefault();
  fold.open = true;
  fold.querySelector("textarea").focus();
  fold.scrollIntoView({ block: "nearest" });
});

document.addEventListener("htmx:before:request", ({ detail: { ctx } }) => {
  if (ctx.sourceElement.matches(".write-comment > form")) sending = ctx.comment = ctx.sourceElement.elements.text.value;
});
document.addEventListener("htmx:finally:request", ({ detail: { ctx } }) => {
  if (ctx.comment) sending = null;
});

// Whoever sent it with Enter may be typing on, so the field stays, with what has been added since.
document.addEventListener("htmx:after:request", ({ detail: { ctx } }) => {
  if (!ctx.comment || ctx.response.status !== 204) return;
  const field = ctx.sourceElement.elements.text;
  if (field.value.startsWith(ctx.comment)) field.value = field.value.slice(ctx.comment.length);
  field.dispatchEvent(new Event("input", { bubbles: true }));
  if (!field.value && field !== document.activeElement) foldUp(field);
});

document.addEventListener("click", ({ target }) => {
  for (const box of target.closest(".tick-all")?.form.querySelectorAll("[name=turns]") ?? []) box.checked = true;
});
