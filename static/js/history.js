// The sidebar's chats, and the actions in a chat's menu.
import "./finder.js";
import "./place.js";

const PLACE = "sayso-sidebar";
const list = document.getElementById("history");
const newest = document.getElementById("chat-list");
const older = document.getElementById("older-chats");
const end = document.getElementById("history-end");
const place = JSON.parse(sessionStorage.getItem(PLACE)) ?? { pages: 0, top: 0 };
let latest = 0;

async function loadOlder() {
  const mine = ++latest;
  const html = await fetch(`${older.dataset.url}&page=${place.pages}`, { redirect: "manual" })
    .then((answer) => (answer.ok ? answer.text() : null))
    .catch(() => null);
  if (html === null || mine !== latest) return;
  await htmx.swap({ text: html, target: older, sourceElement: older, swap: "innerMorph" });
  restore();
  watchEnd();
}

function restore() {
  if (!list.clientHeight) return; // a phone's list is hidden until its menu opens
  if (place.top) list.scrollTop = place.top;
  place.top = 0;
}

const watcher = new IntersectionObserver(
  (entries) => {
    if (!entries.at(-1).isIntersecting || !(place.pages ? older : newest).querySelector("[data-more]")) return;
    watcher.disconnect();
    place.pages += 1;
    loadOlder();
  },
  { root: list, rootMargin: "200px" },
);

function watchEnd() {
  watcher.disconnect();
  watcher.observe(end);
}

// A chat counts as seen only while its tab is in view.
function reportSeen() {
  const mark = newest.querySelector("[data-seen]");
  if (!mark || document.hidden) return;
  const headers = { "X-CSRFToken": document.querySelector("meta[name=csrf-token]").content };
  fetch(mark.dataset.seen, { method: "POST", headers, keepalive: true }).catch(() => null);
  delete mark.dataset.seen;
}

newest.addEventListener("htmx:after:settle", () => {
  reportSeen();
  if (place.pages) loadOlder();
  else watchEnd();
});
document.addEventListener("visibilitychange", reportSeen);

// Opening a chat loads a page, and the list stays where it was.
addEventListener("pagehide", () => {
  const top = place.top || list.scrollTop;
  sessionStorage.setItem(PLACE, JSON.stringify({ pages: top ? place.pages : 0, top }));
});
list.parentElement.addEventListener("toggle", restore);
if (place.pages) loadOlder();
else restore();
watchEnd();

const title = document.getElementById("chat-title");
title?.addEventListener("htmx:after:settle", () => (document.title = `${title.textContent.trim()} · Sayso`));

document.getElementById("chat-actions")?.addEventListener("click", ({ target }) => target.closest(".menu").hidePopover());

const dialogs = document.getElementById("dialogs");
dialogs.addEventListener("submit", (event) => event.target.matches("[data-stay]") && event.stopPropagation());
dialogs.addEventListener("focusin", ({ target }) => target.id === "share-link" && target.select());
dialogs.addEventListener("input", ({ target }) => {
  const named = [...(target.list?.options ?? [])].filter((option) => option.value === target.value);
  if (target.id === "share-name" && named.length === 1) target.form.kind.value = named[0].dataset.kind;
});
