// Listed in templates/chats/shortcuts.html.
import { isComposing } from "./keys.js";

const message = document.getElementById("message");
const pressLast = (selector) => [...document.querySelectorAll(selector)].at(-1)?.click();
const WITH_CTRL = {
  "/": () => document.getElementById("shortcuts").showModal(),
  ".": () => pressLast("#stop"),
  ";": () => pressLast(".turn-tools:not(.of-message) > [data-copy-text]"),
};

function actionFor({ key, ctrlKey, metaKey, shiftKey, altKey, target }) {
  if (altKey) return null;
  if ((ctrlKey || metaKey) && shiftKey && key.toLowerCase() === "o") return () => location.assign("/");
  if (ctrlKey || metaKey) return WITH_CTRL[key];
  if (key === "?" && !target.matches("input, textarea, select")) return WITH_CTRL["/"];
  if (key === "Escape" && shiftKey) return () => message.focus();
  if (key === "ArrowUp" && !shiftKey && target === message && !message.value) return () => pressLast("[data-edit]");
}

document.addEventListener("keydown", (event) => {
  const action = !event.repeat && !isComposing(event) && !document.querySelector("dialog[open]") && actionFor(event);
  if (!action) return;
  event.preventDefault();
  action();
});
