// A button with `data-copy-text` copies that text.
document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-copy-text]");
  if (!button) return;
  // `navigator.clipboard` is missing on plain HTTP, which is common on a private network.
  const fill = (event) => {
    event.preventDefault();
    event.clipboardData.setData("text/plain", button.dataset.copyText);
  };
  document.addEventListener("copy", fill);
  const label = button.querySelector("span");
  label.dataset.words ??= label.textContent;
  label.textContent = document.execCommand("copy") ? "Copied" : "The browser refused";
  document.removeEventListener("copy", fill);
  setTimeout(() => (label.textContent = label.dataset.words), 2000);
});
