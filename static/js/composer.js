import { attached, forget, isUploading } from "./attachments.js";
import { draftOf, keepDraft, NEW_SETTINGS } from "./drafts.js";
import { sendOnEnter } from "./keys.js";
import { followEnd } from "./scroll.js";
import { findChatWith, newKey } from "./sending.js";
import { clearErrors, toast } from "./toasts.js";
import { say } from "./words.js";

const [form, message, tray, settings, sending, thread] = ["composer", "message", "drafts", "chat-settings", "sending", "thread"].map((id) => document.getElementById(id));
// The key stays while the text does, so sending it again after a lost reply makes no second message.
const key = form.elements.key;
const hasArrived = (sentKey) => !!thread?.querySelector(`[data-key="${sentKey}"]`);
const join = (...texts) => texts.filter(Boolean).join("\n\n");
let place = location.pathname; // the chat that the draft belongs to
const kept = draftOf(place) ?? {};
let flight = null; // the message that the server has yet to confirm
let doubt = kept.doubt; // a message that got no reply, and whose text is back in the box
let missing = kept.files ?? []; // the draft's files that are not yet back in the tray
const earlierFiles = new Set(missing);
let restoring = null;
let isLeaving = false;

function wholeDraft() {
  return {
    text: join(flight?.text, message.value),
    key: flight && !message.value ? flight.key : key.value,
    files: [...missing, ...attached()],
    doubt: flight ?? doubt,
  };
}

function keep() {
  const draft = wholeDraft();
  keepDraft(place, draft.text || draft.files.length ? draft : null);
}

function write(draft) {
  message.value = draft.text ?? "";
  key.value = draft.key ?? newKey();
  keep();
}

// Says whether all of them are back.
async function fetchFiles() {
  if (!missing.length) return true;
  const query = new URLSearchParams(missing.map((id) => ["attachments", id]));
  const reply = await fetch(`${tray.dataset.url}?${query}`, { headers: { "HX-Request": "true" } }).catch(() => null);
  if (!reply?.ok) return toast(say("noAnswer"));
  const chips = await reply.text();
  forget(missing);
  tray.insertAdjacentHTML("afterbegin", chips);
  const isWhole = missing.every((id) => attached().includes(id));
  missing = [];
  keep();
  if (!isWhole) toast(form.dataset.fileGone);
  return isWhole;
}

const restoreFiles = () => (restoring ??= fetchFiles().finally(() => (restoring = null)));

// What was written after a first message belongs to the chat that it began.
function moveDraft(chat) {
  keepDraft(place, null);
  keepDraft(NEW_SETTINGS, null);
  place = chat;
  const there = draftOf(chat);
  missing.push(...(there?.files ?? []));
  write({ text: join(there?.text, message.value) });
}

// It leaves once, since a second call would break off the page that is on its way and ask for it again.
function followDraft() {
  if (place === location.pathname || isUploading() || isLeaving) return;
  isLeaving = true;
  location.assign(place);
}

async function settleDoubt() {
  const sent = doubt;
  const chat = sent && (await findChatWith(sent.key));
  if (!chat || sent !== doubt) return;
  doubt = null;
  clearErrors();
  forget(sent.files);
  missing = missing.filter((id) => !sent.files.includes(id));
  write({ text: message.value.slice(sent.text.length).trimStart() });
  if (chat === place) return;
  moveDraft(chat);
  // Someone who has come back for another new chat is not taken to the last one.
  if (sent === kept.doubt && performance.getEntriesByType("navigation")[0].type !== "reload") location.reload();
  else followDraft();
}

function noticeTyping() {
  key.value = newKey();
  if (!message.value.startsWith(doubt?.text ?? "")) doubt = null;
  keep();
}

// What was typed before this script came wins over what was kept.
if (message.value) noticeTyping();
else write(kept);
settleDoubt().then(restoreFiles);

message.addEventListener("input", noticeTyping);
message.addEventListener("keydown", sendOnEnter);
new MutationObserver(() => (keep(), followDraft())).observe(tray, { childList: true, subtree: true });
// The list of chats is sent on each connect, and with each message that arrives.
document.getElementById("chat-list").addEventListener("htmx:after:settle", settleDoubt);
addEventListener("pageshow", ({ persisted }) => persisted && place !== location.pathname && location.reload());

// Before htmx hears of it, since a request that is called off later looks like one that got no answer.
form.addEventListener(
  "submit",
  (event) => {
    if (isUploading()) toast(say("uploading"));
    else if (missing.length) restoreFiles().then((isWhole) => isWhole && form.requestSubmit());
    else if (!flight && place === location.pathname && (message.value.trim() || attached().length)) return;
    event.preventDefault();
    event.stopImmediatePropagation();
  },
  { capture: true },
);

form.addEventListener("htmx:before:request", () => {
  flight = { text: message.value, key: key.value, files: attached() };
  doubt = null;
  settings.inert = !thread; // a new chat's settings have left with the message
  const textContent = flight.text.trim();
  if (textContent) sending.replaceChildren(Object.assign(document.createElement("div"), { className: "bubble", dir: "auto", textContent }));
  sending.dataset.key = flight.key;
  write({});
  followEnd();
});

// The draft goes only once the server has the message.
form.addEventListener("htmx:before:response", ({ detail: { ctx } }) => {
  if (![200, 204].includes(ctx.response.status)) return;
  forget(flight.files);
  flight = null;
  if (!thread && ctx.hx.redirect) {
    moveDraft(ctx.hx.redirect);
    delete ctx.hx.redirect; // leaving at once would break off an upload
    followDraft();
  }
  keep();
  message.focus();
});

form.addEventListener("htmx:finally:request", ({ detail: { ctx } }) => {
  if (!flight) return;
  const draft = wholeDraft();
  if (!ctx.response || ctx.response.status >= 500) doubt = flight;
  flight = null;
  settings.inert = false;
  write(draft);
  noticeArrivals();
});

function noticeArrivals() {
  if (hasArrived(sending.dataset.key) || !flight) sending.replaceChildren();
  if (doubt && hasArrived(doubt.key)) return settleDoubt();
  if (!hasArrived(key.value)) return;
  // Another tab sent the same draft.
  missing = [];
  forget(attached());
  write({});
}

noticeArrivals();
if (thread) new MutationObserver(noticeArrivals).observe(thread, { childList: true });

// A starter prompt is sent at once, unless there is a draft for it to join. A file that was just attached is meant for
// it, but one that came back with a draft may be forgotten.
document.addEventListener("click", ({ target }) => {
  if (!target.matches("[data-suggestion]")) return;
  const written = message.value.trimEnd();
  const hasDraft = written || wholeDraft().files.some((id) => earlierFiles.has(id)) || missing.length || isUploading();
  write({ text: join(written, target.textContent) });
  if (hasDraft) message.focus();
  else form.requestSubmit();
});
