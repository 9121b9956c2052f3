// Keys in the queue. One that decides counts only for a call that the reviewer has in view and means to stay on.
import { toast } from "./toasts.js";

const TIME_TO_NOTICE = 1000;
const PAUSE_IN_TYPING = 2000;
const TEXT_FIELDS = ".review-actions input, .write-comment textarea";
const queue = document.querySelector(".queue");
const detail = document.getElementById("queue-detail");
const shown = () => detail.querySelector(".review");

let inView = shown()?.id;
let surprisedAt = 0; // when another call came into view, or a move that was asked for did not happen
let destination = null; // the address of the page that is on its way
let sending = null; // a decision that has no answer yet, with the moves that wait for it
let typing = null; // the note that has the focus
let strayKeyAt = 0; // when the last key came that was meant for a note which is gone

function leaveFor(url) {
  destination = url;
  detail.ariaBusy = url ? "true" : null;
}

function findNeighbour(step) {
  const rows = [...queue.querySelectorAll(".queue-row")];
  if (destination) {
    const at = rows.findIndex((row) => row.pathname === new URL(destination, location).pathname);
    return at < 0 ? null : rows[at + step]?.href;
  }
  if (!shown()?.offsetParent) return rows[0]?.href;
  return step > 0 ? shown().dataset.next : shown().dataset.previous;
}

function move(step) {
  // Leaving now could cut the decision off, and would hide why it was refused.
  if (sending) return sending.moves.push(step);
  const url = findNeighbour(step);
  if (url) {
    leaveFor(url);
    return location.assign(url);
  }
  surprisedAt = Date.now();
  toast(step > 0 ? queue.dataset.atEnd : queue.dataset.atStart);
}

function press(control) {
  if (detail.contains(control) && (destination || sending)) return;
  if (control.matches("input")) return control.focus();
  if (control.name === "decision" && Date.now() - surprisedAt < TIME_TO_NOTICE) return toast(queue.dataset.tooSoon);
  control.click();
}

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") strayKeyAt = 0;
  if (event.key === "Escape" && event.target.matches(TEXT_FIELDS)) return event.target.blur();
  if (Date.now() - strayKeyAt < PAUSE_IN_TYPING) {
    strayKeyAt = Date.now();
    return;
  }
  const isTyping = event.target.matches("input, textarea, select") || document.querySelector("dialog[open], .menu:popover-open");
  if (isTyping || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const key = event.key.toLowerCase();
  if (key === "j" || key === "k") return move(key === "j" ? 1 : -1);
  const control = [...document.querySelectorAll("[aria-keyshortcuts]")].find((each) => each.ariaKeyShortcuts === key);
  if (!control?.offsetParent) return;
  event.preventDefault();
  press(control);
});

queue.addEventListener("click", (event) => {
  const link = event.target.closest(".queue-row, [rel=next]");
  if (link && !event.ctrlKey && !event.metaKey && !event.shiftKey && !event.altKey) leaveFor(link.href);
});
addEventListener("pageshow", ({ persisted }) => persisted && leaveFor(null));
// The load may have been stopped, so a click on the call says that the reviewer is still with it.
detail.addEventListener("pointerdown", () => leaveFor(null));

document.addEventListener("htmx:before:request", ({ detail: { ctx } }) => {
  if (ctx.sourceElement.closest(".review, #dialogs")) sending = { ctx, moves: [] };
});
document.addEventListener("htmx:finally:request", ({ detail: { ctx } }) => {
  if (sending?.ctx !== ctx) return;
  const { moves } = sending;
  sending = null;
  // After an edit that gets a new preview, the call may still need this reviewer.
  if (ctx.response?.status === 204 && !ctx.sourceElement.matches("[data-stays]")) moves.forEach(move);
  else if (moves.length) surprisedAt = Date.now();
});

document.addEventListener("htmx:ws:before:message:incoming", () => {
  typing = document.activeElement.matches(TEXT_FIELDS) ? document.activeElement : null;
});
detail.addEventListener("htmx:after:settle", () => {
  if (shown()?.id !== inView) surprisedAt = Date.now();
  inView = shown()?.id;
  if (!typing || typing.isConnected) return;
  strayKeyAt = Date.now();
  if (typing.value && typing.name === "reason" && !sending) toast(queue.dataset.noteUnsent);
  typing = null;
});
