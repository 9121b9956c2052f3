// A vote is for what the voter saw. An edit or a preview that arrives just before a click must not take that click.
import { toast } from "./toasts.js";
import { say } from "./words.js";

const TIME_TO_NOTICE = 2000;
const TIME_TO_ARRIVE = 1000;
const APPROVE = "button[value=approve]";
const seen = new Map();
let denying = null;
let arriving = null; // for the whole page, since a preview also moves the cards around it

// Approve goes on looking disabled, as it did while the preview loaded.
function holdButtons() {
  const state = arriving ? "true" : null;
  for (const button of document.querySelectorAll(APPROVE)) {
    if (button.ariaDisabled !== state) button.ariaDisabled = state;
  }
}

function noteArrival() {
  clearTimeout(arriving);
  arriving = setTimeout(() => {
    arriving = null;
    holdButtons();
  }, TIME_TO_ARRIVE);
}

function watch() {
  // The dialog goes with its card, when someone else decides the call while the reason is being typed.
  if (denying?.open && !denying.isConnected) toast(say("notDenied"));
  denying = document.querySelector("dialog[id^=deny-][open]");
  const now = Date.now();
  for (const { dataset } of document.querySelectorAll("[data-revision]")) {
    const before = seen.get(dataset.call);
    const { revision, previewed } = dataset;
    if (before && previewed && previewed !== before.previewed) noteArrival();
    const at = before && before.revision !== revision ? now : (before?.at ?? 0);
    seen.set(dataset.call, { revision, previewed, at });
  }
  if (arriving) holdButtons();
}

watch();
new MutationObserver(watch).observe(document.body, { subtree: true, childList: true, attributeFilter: ["data-revision", "data-previewed", "aria-disabled", "open"] });

document.addEventListener(
  "click",
  (event) => {
    const call = event.target.closest(APPROVE)?.closest("[data-revision]")?.dataset.call;
    if (!call) return;
    const { at, previewed } = seen.get(call);
    if (!arriving && Date.now() - at > TIME_TO_NOTICE) return;
    event.preventDefault();
    event.stopPropagation();
    toast(say(arriving || previewed ? "justPreviewed" : "justEdited"));
  },
  { capture: true },
);
