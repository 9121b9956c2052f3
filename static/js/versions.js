// Editing a message, regenerating an answer, and stepping between the versions that come of it.
import { draftOf, keepDraft } from "./drafts.js";
import { isComposing, sendOnEnter } from "./keys.js";
import { followEnd, holdView } from "./scroll.js";
import "./sending.js";

const turns = document.getElementById("scroller");
const place = (form) => form.getAttribute("hx-post");
let stepper = null; // the button that was pressed, and where it stood

function close(form) {
  const opener = form.closest(".turn").querySelector("[data-edit]");
  keepDraft(place(form), null);
  form.remove();
  opener.focus();
}

// Only the end of a long version is sent, far from where it began.
async function returnTo({ id, top }) {
  await (await import("./earlier.js")).loadBackTo(id);
  const button = document.getElementById(id);
  button?.focus({ preventScroll: true });
  if (button) turns.scrollBy(0, button.getBoundingClientRect().top - top);
}

turns.addEventListener("htmx:after:settle", ({ target }) => {
  if (target.matches(".editor-slot")) {
    const box = target.querySelector("textarea");
    box.value = draftOf(place(box.form))?.text ?? box.value;
    box.focus();
    box.setSelectionRange(box.value.length, box.value.length);
  } else if (target.id === "thread" && stepper) {
    returnTo(stepper);
    stepper = null;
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
  if (step) stepper = { id: step.id, top: step.getBoundingClientRect().top };
  if (step || target.closest("[data-edit]")) holdView();
});

// The socket may replace the turn that asked before the reply comes, and events from it then reach nobody.
document.addEventListener("htmx:before:request", ({ detail: { ctx } }) => {
  if (!ctx.request.action.endsWith("/view/")) stepper = null; // a step that was called off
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
