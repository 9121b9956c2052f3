import "./revisions.js";

document.addEventListener("click", ({ target }) => {
  const opener = target.closest("[data-open]");
  if (opener) {
    opener.closest(".menu")?.hidePopover();
    document.getElementById(opener.dataset.open).showModal();
  }
  target.closest("[data-close]")?.closest("dialog").close();
});

// A dialog that the server sends is a question.
document.addEventListener("htmx:after:swap", () => {
  for (const dialog of document.querySelectorAll("dialog[data-modal]")) {
    dialog.removeAttribute("data-modal");
    dialog.showModal();
  }
});

// Whatever the answer, it shows in the page behind. What was typed stays in the dialog.
document.addEventListener("submit", ({ submitter, target }) => (submitter ?? target).closest("dialog")?.close());
