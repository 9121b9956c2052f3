// A vote is for the arguments that the voter saw. An edit that arrives just before a click must not take that click.
import { toast } from "./toasts.js";
import { say } from "./words.js";

const TIME_TO_NOTICE = 2000;
const seen = new Map();
let denying = null;

function watch() {
  // The dialog goes with its card, when someone else decides the call while the reason is being typed.
  if (denying?.open && !denying.isConnected) toast(say("notDenied"));
  denying = document.querySelector("dialog[id^=deny-][open]");
  for (const { dataset } of document.querySelectorAll("[data-revision]")) {
    const before = seen.get(dataset.call);
    if (before?.revision !== dataset.revision) seen.set(dataset.call, { revision: dataset.revision, at: before ? Date.now() : 0 });
  }
}

watch();
new MutationObserver(watch).observe(document.body, { subtree: true, childList: true, attributeFilter: ["data-revision", "open"] });

document.addEventListener(
  "click",
  (event) => {
    const call = event.target.closest("button[value=approve]")?.closest("[data-revision]")?.dataset.call;
    if (!call || Date.now() - seen.get(call).at > TIME_TO_NOTICE) return;
    event.preventDefault();
    event.stopPropagation();
    toast(say("justEdited"));
  },
  { capture: true },
);
