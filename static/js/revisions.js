// A vote is for what the voter saw. An edit or a preview that arrives just before a click must not take that click.
import { toast } from "./toasts.js";
import { say } from "./words.js";

const TIME_TO_NOTICE = 2000;
const seen = new Map();
let denying = null;
let previewedAt = 0; // for the whole page, since a preview also moves the cards around it

function watch() {
  // The dialog goes with its card, when someone else decides the call while the reason is being typed.
  if (denying?.open && !denying.isConnected) toast(say("notDenied"));
  denying = document.querySelector("dialog[id^=deny-][open]");
  const now = Date.now();
  for (const { dataset } of document.querySelectorAll("[data-revision]")) {
    const before = seen.get(dataset.call);
    const { revision, previewed } = dataset;
    if (before && previewed && previewed !== before.previewed) previewedAt = now;
    const at = before && before.revision !== revision ? now : (before?.at ?? 0);
    seen.set(dataset.call, { revision, previewed, at });
  }
}

watch();
new MutationObserver(watch).observe(document.body, { subtree: true, childList: true, attributeFilter: ["data-revision", "data-previewed", "open"] });

document.addEventListener(
  "click",
  (event) => {
    const call = event.target.closest("button[value=approve]")?.closest("[data-revision]")?.dataset.call;
    if (!call) return;
    const editedAt = seen.get(call).at;
    if (Date.now() - Math.max(editedAt, previewedAt) > TIME_TO_NOTICE) return;
    event.preventDefault();
    event.stopPropagation();
    toast(say(previewedAt >= editedAt ? "justPreviewed" : "justEdited"));
  },
  { capture: true },
);
