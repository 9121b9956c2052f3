// Shows what the pasted text holds as soon as it is there.
const form = document.querySelector("#import");
let timer, request;

function cancel() {
  clearTimeout(timer);
  request?.abort();
}

async function preview() {
  request = new AbortController();
  const body = new FormData(form);
  body.set("preview", "1");
  // If this fails, the button still works, and says what is wrong.
  const html = await fetch(form.action, { method: "POST", body, signal: request.signal })
    .then((answer) => (answer.ok ? answer.text() : ""))
    .catch(() => "");
  const fresh = new DOMParser().parseFromString(html, "text/html").querySelector("#preview");
  if (!fresh) return;
  const focused = document.activeElement.id;
  for (const field of fresh.querySelectorAll("input")) {
    const old = form.elements[field.name];
    if (old?.type === field.type) Object.assign(field, { value: old.value, checked: old.checked });
  }
  form.querySelector("#preview").replaceChildren(...fresh.children);
  form.elements.text.ariaInvalid = null;
  document.getElementById(focused)?.focus();
}

form.addEventListener("input", (event) => {
  if (!["text", "share"].includes(event.target.name)) return;
  cancel();
  timer = setTimeout(preview, event.inputType === "insertFromPaste" ? 0 : 400);
});

form.addEventListener("submit", cancel);

// Enter previews a lone address, and then adds it. In anything longer it is a new line, unless Ctrl or Cmd is held.
form.addEventListener("keydown", (event) => {
  if (event.target.name !== "text" || event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  if (!event.ctrlKey && !event.metaKey && !/^https?:\/\/\S+$/i.test(event.target.value.trim())) return;
  event.preventDefault();
  if (!event.repeat) form.requestSubmit();
});
