// A button with `data-copy-text` copies that text, and one on a code block copies the code.
import { toast } from "./toasts.js";
import { say } from "./words.js";

document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-copy-text], .code-block > button");
  if (!button) return;
  const text = button.dataset.copyText ?? button.nextElementSibling.textContent.replace(/\n$/, "");
  // `navigator.clipboard` is missing on plain HTTP, which is common on a private network.
  const fill = (event) => {
    event.preventDefault();
    event.clipboardData.setData("text/plain", text);
  };
  document.addEventListener("copy", fill);
  const isCopied = document.execCommand("copy");
  document.removeEventListener("copy", fill);
  if (!isCopied) return toast(say("notCopied"));
  const label = button.querySelector("span");
  label.dataset.words ??= label.textContent;
  label.textContent = say("copied");
  button.classList.add("copied");
  setTimeout(() => {
    label.textContent = label.dataset.words;
    button.classList.remove("copied");
  }, 2000);
});
