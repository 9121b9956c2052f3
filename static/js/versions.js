// Editing a message, regenerating an answer, and stepping between the versions that come of it.
import { draftOf, keepDraft } from "./drafts.js";
import { isComposing, sendOnEnter } from "./keys.js";
import { followEnd, holdView } from "./scroll.js";
import "./sending.js";

const turns = document.getElementById("scroller");
const place = (form) => form.getAttribute("hx-post");
let stepper = null;

function close(form) {
  const opener = form.closest(".turn").querySelector("[data-edit]");
  keepDraft(place(form), null);
  form.remove();
  opener.focus();
}

turns.addEventListener("htmx:after:settle", ({ target }) => {
  if (target.matches(".editor-slot")) {
    const box = target.querySelector("textarea");
    box.value = draftOf(place(box.form))?.text ?? box.value;
    box.focus();
    box.setSelectionRange(box.value.length, box.value.length);
  } else if (target.id === "thread" && stepper) {
    // A long branch opens at its end, far from where it began.
    const button = document.getElementById(stepper);
    stepper = null;
    if (button) button.focus();
    else followEnd();
  }
});

turns.addEventListener("input", ({ target }) => {
  if (target.matches(".editor textarea")) keepDraft(place(target.form), target.value && { text: target.value });
});

turns.addEventListener("keydown", (event) => {
  if (!event.target.matches(".editor textarea")) return;
  if (event.key === "Escape" && !event.shiftKey && !isComposing(event)) close(event.target.form);
  else sendOnEnter(event);
});

turns.addEventListener("click", ({ target }) => {
  if (target.closest("[data-cancel]")) close(target.closest("form"));
  const step = target.closest(".stepper [aria-disabled=false]");
  if (step) stepper = step.id;
  if (step || target.closest("[data-edit]")) holdView();
});

// The socket may replace the turn that asked before the reply comes, and events from it then reach nobody.
document.addEventListener("htmx:before:request", ({ detail: { ctx } }) => {
  if (!/^\/turns\/.*\/(edit|regenerate)\/$/.test(ctx.request.action) || ctx.request.method !== "POST") return;
  const send = ctx.fetch;
  ctx.fetch = async (action, request) => {
    const reply = await send(action, request);
    if (reply.status === 204) {
      keepDraft(action, null);
      followEnd();
      if (matchMedia("(pointer: fine)").matches) document.getElementById("message").focus();
    }
    return reply;
  };
});
