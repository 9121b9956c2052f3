// The chat's tools, instructions, options and model. A control's default is what is stored, and the socket keeps it so.
// Each change is saved alone, so a bad field holds back no switch, and an old tab undoes nothing.
// A new chat has nothing stored, so its changes are kept with its draft.
import { draftOf, keepDraft, NEW_SETTINGS } from "./drafts.js";
import { toast } from "./toasts.js";
import { say } from "./words.js";

const form = document.getElementById("chat-settings");
const isNew = "new" in form.dataset;
const headers = { "X-CSRFToken": document.querySelector("meta[name=csrf-token]").content, "HX-Request": "true" };
const dialog = () => form.querySelector("dialog");
const valueOf = (control) => (control.type === "checkbox" ? control.checked : control.value);
const unsaved = new Map(); // each control that is ahead of what is stored, with the reason if saving it failed
const drafted = (isNew && draftOf(NEW_SETTINGS)) || {}; // values, by their control's id
let queue = Promise.resolve(true);
let waiting = 0;
let pushes = 0;

function summarize() {
  const chosen = [...form.querySelectorAll("[name=servers]:checked")];
  const hosted = form.querySelectorAll(".hosted-tool :checked").length;
  const tools = chosen.reduce((sum, box) => sum + Number(box.dataset.tools), hosted);
  const who = chosen.length === 1 ? chosen[0].dataset.label : chosen.length && say("servers", { count: chosen.length });
  const count = tools && say(tools === 1 ? "tool" : "tools", { count: tools });
  document.getElementById("servers-summary").textContent = [who, count].filter(Boolean).join(" · ") || say("noTools");
}

function show() {
  for (const old of form.querySelectorAll(".error")) old.remove();
  for (const control of form.querySelectorAll("[name]")) {
    const textContent = unsaved.get(control);
    control.ariaInvalid = textContent ? "true" : null;
    if (textContent) control.after(Object.assign(document.createElement("p"), { className: "error", role: "alert", textContent }));
    if (unsaved.has(control)) continue;
    if (control.options) for (const option of control.options) option.selected = option.defaultSelected;
    else if (control.type === "checkbox") control.checked = control.defaultChecked;
    else if (control.value !== control.defaultValue) control.value = control.defaultValue;
  }
}

function setDefault(control, value) {
  if (control.options) for (const option of control.options) option.defaultSelected = option.value === value;
  else control[control.type === "checkbox" ? "defaultChecked" : "defaultValue"] = value;
}

function draft(control, value = valueOf(control)) {
  drafted[control.id] = value;
  keepDraft(NEW_SETTINGS, drafted);
  showDrafted();
}

function showDrafted() {
  for (const [id, value] of Object.entries(drafted)) {
    const control = document.getElementById(id);
    if (control) setDefault(control, value);
  }
  show();
  summarize();
  form.querySelector("[data-open]").classList.toggle("marked", [...dialog().querySelectorAll("[name]")].some(valueOf));
  if (!drafted.model || drafted.model === form.elements.model?.value) return;
  toast(form.dataset.modelGone);
  delete drafted.model;
  keepDraft(NEW_SETTINGS, drafted);
}

function post(control, value, options) {
  const body = new URLSearchParams({ only: control.name, [control.name]: value });
  if (control.name === "servers") body.set("server", control.value);
  return fetch(form.dataset.url, { method: "POST", body, headers, ...options }).catch(() => null);
}

async function send(control, value) {
  const pushesBefore = pushes;
  const reply = await post(control, value, { signal: AbortSignal.timeout(30_000) });
  let problem = "";
  if (reply?.status !== 204) {
    const page = new DOMParser().parseFromString((await reply?.text().catch(() => "")) ?? "", "text/html");
    problem = page.querySelector("hx-partial .toast")?.textContent ?? say("notSaved");
  } else if (isNew) {
    draft(control, value);
  } else if (pushes === pushesBefore) {
    // The socket may be down.
    setDefault(control, value);
    summarize();
  }
  if (valueOf(control) !== value) return !problem; // a later change follows
  if (problem && dialog().open && dialog().contains(control)) {
    unsaved.set(control, problem);
  } else {
    unsaved.delete(control);
    if (problem) toast(problem);
  }
  show();
  return !problem;
}

function save(control) {
  const value = valueOf(control);
  const before = waiting++ ? queue : Promise.resolve(true);
  unsaved.set(control, "");
  queue = before.then(async (allSaved) => (await send(control, value)) && allSaved).finally(() => waiting--);
}

async function finish() {
  await queue;
  for (const control of [...unsaved.keys()]) save(control);
  await queue;
  if (unsaved.size) form.querySelector("[aria-invalid]")?.focus();
  else dialog().close();
}

form.addEventListener("input", ({ target }) => {
  if (!dialog().contains(target)) return;
  unsaved.set(target, "");
  show();
});
form.addEventListener("change", ({ target }) => (isNew && !dialog().contains(target) ? draft(target) : save(target)));
form.addEventListener("click", ({ target }) => target.matches("[data-done]") && finish());
form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener(
  "cancel",
  (event) => {
    if (form.querySelector(".error")) return; // Escape gives up a value only once its problem was shown
    event.preventDefault();
    finish();
  },
  { capture: true },
);
form.addEventListener(
  "close",
  () => {
    for (const control of dialog().querySelectorAll("[name]")) unsaved.delete(control);
    show();
  },
  { capture: true },
);
form.addEventListener("htmx:after:settle", ({ target }) => {
  if (isNew) return showDrafted();
  if (target !== form) return;
  pushes++;
  show();
});
if (isNew) showDrafted();

// A field is saved when it loses the focus, which a page that is closed or reloaded does not wait for.
addEventListener("pagehide", () => {
  for (const [control, problem] of unsaved) {
    if (problem) continue;
    if (isNew) draft(control);
    else post(control, valueOf(control), { keepalive: true });
  }
});

// A message must not overtake the switch that was turned off for it.
document.addEventListener(
  "submit",
  async (event) => {
    if (!waiting || event.target === form) return;
    event.preventDefault();
    event.stopPropagation();
    if (await queue) event.target.requestSubmit(event.submitter);
  },
  { capture: true },
);
