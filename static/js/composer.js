import { attached, forget, isUploading } from "./attachments.js";
import { followEnd } from "./scroll.js";
import { toast } from "./toasts.js";

const form = document.getElementById("composer");
const message = document.getElementById("message");
const draftKey = `draft:${document.querySelector(".shell").dataset.user}:${location.pathname}`;
let sent = "";
let sentFiles = [];

function write(text) {
  message.value = text;
  keepDraft();
}

function keepDraft() {
  if (message.value) sessionStorage.setItem(draftKey, message.value);
  else sessionStorage.removeItem(draftKey);
}

message.value ||= sessionStorage.getItem(draftKey) ?? "";
message.addEventListener("input", keepDraft);

message.addEventListener("keydown", (event) => {
  // Safari ends an IME composition before it reports the Enter that confirmed it, with key code 229.
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229) return;
  if (matchMedia("(pointer: coarse)").matches) return; // a phone has no Shift+Enter for a new line
  event.preventDefault();
  form.requestSubmit();
});

// Before htmx hears of it, since a request that is called off later looks like one that got no answer.
form.addEventListener(
  "submit",
  (event) => {
    if (isUploading()) toast("Wait until the files are uploaded, or remove them.");
    else if (message.value.trim() || attached().length) return;
    event.preventDefault();
    event.stopImmediatePropagation();
  },
  { capture: true },
);

form.addEventListener("htmx:before:request", () => {
  sent = message.value;
  sentFiles = attached();
});

// The draft goes only once the server has the message.
form.addEventListener("htmx:before:response", ({ detail: { ctx } }) => {
  if (![200, 204].includes(ctx.response.status)) return;
  if (message.value.startsWith(sent)) write(message.value.slice(sent.length));
  forget(sentFiles);
  message.focus();
  followEnd();
});

document.addEventListener("click", ({ target }) => {
  if (!target.matches("[data-suggestion]")) return;
  write(target.textContent);
  form.requestSubmit();
});
