// The form for a comment on a call, and the choice of earlier turns. notes.js keeps what is typed.
import { sendOnEnter } from "./keys.js";
import "./notes.js";

const FIELD = ".write-comment textarea";

for (const field of document.querySelectorAll(FIELD)) field.closest("details").open = Boolean(field.value);

document.addEventListener("keydown", (event) => {
  if (event.target.matches(FIELD)) sendOnEnter(event);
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
  ctx.comment = ctx.sourceElement.matches(".write-comment > form") && ctx.sourceElement.elements.text.value;
});

// Whoever sent it with Enter may be typing on, so the field stays, with what has been added since.
document.addEventListener("htmx:after:request", ({ detail: { ctx } }) => {
  if (!ctx.comment || ctx.response.status !== 204) return;
  const field = ctx.sourceElement.elements.text;
  if (field.value.startsWith(ctx.comment)) field.value = field.value.slice(ctx.comment.length);
  field.dispatchEvent(new Event("input", { bubbles: true }));
  if (field.value || field === document.activeElement) return;
  const fold = field.closest("details");
  if (fold.contains(document.activeElement)) fold.querySelector("summary").focus();
  fold.open = false;
});

document.addEventListener("click", ({ target }) => {
  for (const box of target.closest(".tick-all")?.form.querySelectorAll("[name=turns]") ?? []) box.checked = true;
});
