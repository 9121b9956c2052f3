// A call has one note, in whichever of its fields it is typed. It stays in this tab until it is sent.
const ANYONE = "note:";
const mine = `${ANYONE}${document.querySelector(".shell").dataset.user}:`;

function fillNotes() {
  for (const field of document.querySelectorAll("[data-note]")) {
    const text = sessionStorage.getItem(mine + field.dataset.note) ?? "";
    if (field === document.activeElement) continue;
    // A field of one line would drop line ends, and run the words together.
    field.value = field.matches("input") ? text.replaceAll("\n", " ") : text;
  }
}

function forgetNotes(isUnwanted) {
  for (const name of Object.keys(sessionStorage)) {
    if (name.startsWith(ANYONE) && isUnwanted(name)) sessionStorage.removeItem(name);
  }
}

forgetNotes((name) => !name.startsWith(mine));
fillNotes();
document.addEventListener("htmx:before:settle", fillNotes);
document.addEventListener("submit", ({ target }) => target.matches("[action$='/logout/']") && forgetNotes(() => true));

document.addEventListener("input", ({ target }) => {
  if (!target.dataset.note) return;
  sessionStorage.setItem(mine + target.dataset.note, target.value);
  fillNotes();
});

document.addEventListener("htmx:before:request", ({ detail: { ctx } }) => {
  ctx.note = ctx.request.form?.elements.reason?.dataset?.note;
});

document.addEventListener("htmx:after:request", ({ detail: { ctx } }) => {
  if (!ctx.note || ctx.response.status !== 204) return;
  sessionStorage.removeItem(mine + ctx.note);
  fillNotes();
});

// A dialog closes as it is sent. If the request fails, it comes back with all that was typed.
document.addEventListener("htmx:finally:request", ({ detail: { ctx } }) => {
  const dialog = ctx.note && ctx.sourceElement.closest("dialog");
  if (dialog?.isConnected && !ctx.response?.raw.ok) dialog.showModal();
});
