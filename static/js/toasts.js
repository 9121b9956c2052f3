import { say } from "./words.js";

const toasts = document.getElementById("toasts");

export function toast(message) {
  toasts.replaceChildren(Object.assign(document.createElement("p"), { className: "toast error", textContent: message }));
}

function show() {
  // Shown anew, it lies above a dialog that was opened meanwhile.
  toasts.popover = "manual";
  toasts.hidePopover();
  toasts.showPopover();
  for (const each of toasts.children) setTimeout(() => each.remove(), each.matches(".error") ? 12_000 : 5000);
}

show();
new MutationObserver(show).observe(toasts, { childList: true });
toasts.addEventListener("click", ({ target }) => target.closest(".toast")?.remove());

// An error is about one attempt, so the next attempt takes it away.
let failed = null;
export const clearErrors = () => toasts.querySelectorAll(".error").forEach((each) => each.remove());
document.addEventListener("submit", clearErrors, { capture: true });
document.addEventListener("htmx:before:request", ({ detail: { ctx } }) => {
  if (ctx.sourceElement === failed) clearErrors();
});

// htmx drops the answer to an element that a live update has taken away meanwhile, as when a Deny loses a race.
document.addEventListener("htmx:response:error", ({ detail: { ctx } }) => {
  if (ctx.target?.isConnected === false) Object.assign(ctx, { target: document.body, swap: "none" });
});

// Our own errors come as toasts. These are the ones from the network or a proxy.
document.addEventListener("htmx:finally:request", ({ detail: { ctx } }) => {
  const status = ctx.response?.status ?? 0;
  if (!status || status >= 400) failed = ctx.sourceElement;
  const isOurs = ctx.text?.includes('hx-target="#toasts"');
  if (!isOurs && (!status || status > 500 || status === 413)) toast(say("noAnswer"));
});
