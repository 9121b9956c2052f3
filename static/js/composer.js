import { attached, forget, isUploading } from "./attachments.js";
import { draftOf, keepDraft } from "./drafts.js";
import { sendOnEnter } from "./keys.js";
import { followEnd } from "./scroll.js";
import { toast } from "./toasts.js";
import { say } from "./words.js";

const [form, message, sending, thread] = ["composer", "message", "sending", "thread"].map((id) => document.getElementById(id));
// The key stays while the text does, so sending it again after a lost reply makes no second message.
const key = form.elements.key;
// `crypto.randomUUID` is missing on plain HTTP.
const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");
const hasArrived = (sentKey) => !!thread?.querySelector(`[data-key="${sentKey}"]`);
let flight = null; // the message that the server has yet to confirm

function wholeDraft() {
  const text = [flight?.text, message.value].filter(Boolean).join("\n\n");
  return { text, key: flight && !message.value ? flight.key : key.value };
}

function write(draft) {
  message.value = draft.text;
  key.value = draft.key ?? newKey();
  keepDraft(location.pathname, wholeDraft());
}

// What was typed before this script came wins over what was kept.
write((!message.value && draftOf(location.pathname)) || { text: message.value });

message.addEventListener("input", () => {
  key.value = newKey();
  keepDraft(location.pathname, wholeDraft());
});
message.addEventListener("keydown", sendOnEnter);

// Before htmx hears of it, since a request that is called off later looks like one that got no answer.
form.addEventListener(
  "submit",
  (event) => {
    if (isUploading()) toast(say("uploading"));
    else if (!flight && (message.value.trim() || attached().length)) return;
    event.preventDefault();
    event.stopImmediatePropagation();
  },
  { capture: true },
);

form.addEventListener("htmx:before:request", () => {
  flight = { text: message.value, key: key.value, files: attached() };
  const textContent = flight.text.trim();
  if (textContent) sending.replaceChildren(Object.assign(document.createElement("div"), { className: "bubble", dir: "auto", textContent }));
  sending.dataset.key = flight.key;
  write({ text: "" });
  followEnd();
});

// The draft goes only once the server has the message.
function confirm() {
  forget(flight.files);
  flight = null;
  keepDraft(location.pathname, wholeDraft());
}

form.addEventListener("htmx:before:response", ({ detail: { ctx } }) => {
  if (![200, 204].includes(ctx.response.status)) return;
  confirm();
  message.focus();
});

form.addEventListener("htmx:finally:request", () => {
  if (!flight) return;
  if (hasArrived(flight.key)) return confirm();
  const draft = wholeDraft();
  flight = null;
  write(draft);
  sending.replaceChildren();
});

function noticeArrivals() {
  if (hasArrived(sending.dataset.key) || !flight) sending.replaceChildren();
  if (!hasArrived(key.value)) return;
  // Its reply was lost, or another tab sent the same draft.
  write({ text: "" });
  forget(attached());
}

noticeArrivals();
if (thread) new MutationObserver(noticeArrivals).observe(thread, { childList: true });

document.addEventListener("click", ({ target }) => {
  if (!target.matches("[data-suggestion]")) return;
  write({ text: target.textContent });
  form.requestSubmit();
});
