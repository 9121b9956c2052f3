// The files of the message that is being written. The server holds them as drafts, and this page their ids.
import { toast } from "./toasts.js";
import { say } from "./words.js";

const tray = document.getElementById("drafts");
const input = document.getElementById("file-input");
const headers = { "X-CSRFToken": document.querySelector("meta[name=csrf-token]").content, "HX-Request": "true" };
const { url, largest, most } = tray.dataset;

export const attached = () => [...tray.querySelectorAll("input")].map((each) => each.value);
export const isUploading = () => !!tray.querySelector("progress, [aria-busy]");

export function forget(ids) {
  for (const id of ids) tray.querySelector(`[value="${id}"]`)?.parentElement.remove();
}

const parsed = (html) => new DOMParser().parseFromString(html, "text/html");
const whyRefused = (html, name) => parsed(html).querySelector(".toast")?.textContent ?? say("notUploaded", { name });

function upload(file) {
  const chip = document.getElementById("uploading").content.firstElementChild.cloneNode(true);
  const [name, bar, remove] = ["bdi", "progress", "button"].map((tag) => chip.querySelector(tag));
  const fail = (why) => {
    bar.remove();
    chip.classList.add("failed");
    chip.role = "alert";
    name.className = "";
    name.textContent = why;
    chip.scrollIntoView({ block: "nearest" });
  };
  const isFull = tray.querySelectorAll("input, progress").length >= most;
  name.textContent = file.name;
  remove.ariaLabel = say("remove", file);
  tray.append(chip);
  if (isFull) return fail(say("tooMany", { name: file.name, most }));
  if (file.size > largest) return fail(say("tooLarge", { name: file.name, size: largest / 1e6 }));

  // fetch() reports no progress.
  const request = new XMLHttpRequest();
  const body = new FormData();
  body.append("file", file);
  request.open("POST", url);
  for (const header of Object.entries(headers)) request.setRequestHeader(...header);
  request.upload.onprogress = ({ loaded, total }) => (bar.value = loaded / total);
  request.onload = request.onerror = () => {
    if (request.status !== 201) return fail(whyRefused(request.responseText, file.name));
    const added = parsed(request.responseText).querySelector(".file");
    chip.replaceWith(added);
    if (added.querySelector("select") && !tray.querySelector(".failed")) added.scrollIntoView({ block: "nearest" });
  };
  remove.addEventListener("click", () => request.abort());
  request.send(body);
}

// The list stays as it is while the rest of its chip is renewed, so that the arrow keys can step through it.
async function chooseEncoding(select) {
  const chip = select.closest(".file");
  if (chip.ariaBusy) return;
  chip.ariaBusy = "true";
  const encoding = select.value;
  const reply = await fetch(select.dataset.url, { method: "POST", headers, body: new URLSearchParams({ encoding }) }).catch(() => null);
  const html = (await reply?.text().catch(() => "")) ?? "";
  const renewed = parsed(html).querySelector(".file");
  const sample = chip.querySelector("samp");
  sample.classList.toggle("failed", !renewed);
  if (renewed) {
    sample.textContent = renewed.querySelector("samp")?.textContent ?? "";
    chip.querySelector("a").replaceWith(renewed.querySelector("a"));
  } else {
    sample.textContent = whyRefused(html, chip.querySelector("bdi").textContent);
  }
  chip.ariaBusy = null;
  if (select.value !== encoding) chooseEncoding(select);
}

tray.addEventListener("change", ({ target }) => chooseEncoding(target));

// The person meant the file to go with the message, so only they can decide that it goes without.
tray.closest("form").addEventListener(
  "submit",
  (event) => {
    const failed = tray.querySelector(".failed");
    if (!failed) return;
    event.preventDefault();
    event.stopImmediatePropagation();
    failed.scrollIntoView({ block: "nearest" });
    toast(tray.dataset.refused);
  },
  { capture: true },
);

tray.addEventListener("click", ({ target }) => {
  const chip = target.closest("button")?.parentElement;
  if (!chip) return;
  // If this fails, the server discards the draft in time.
  if (chip.dataset.discard) fetch(chip.dataset.discard, { method: "POST", headers }).catch(() => {});
  chip.remove();
  document.getElementById("message").focus();
});

document.getElementById("choose-files").addEventListener("click", () => input.click());
document.getElementById("attach-menu").addEventListener("click", ({ currentTarget }) => currentTarget.hidePopover());
input.addEventListener("change", () => {
  [...input.files].forEach(upload);
  input.value = "";
  document.getElementById("message").focus();
});

document.getElementById("message").addEventListener("paste", (event) => {
  // Office programs copy a picture of the selection along with its text.
  const { files, types } = event.clipboardData;
  if (!files.length || (types.includes("text/plain") && types.includes("text/html"))) return;
  event.preventDefault();
  [...files].forEach(upload);
});

for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    const composer = tray.closest(".composer");
    composer.dataset.drop = say("drop");
    composer.classList.toggle("dropping", type === "dragover");
    if (type === "drop") [...event.dataTransfer.files].forEach(upload);
  });
}
