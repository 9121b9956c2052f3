// The server keeps the newest turns up to date in #thread. Those before them are in #earlier, fetched as you scroll.
import { holdView, keepingPlace } from "./scroll.js";
import { toast } from "./toasts.js";

const [scroller, earlier, thread, button] = ["scroller", "earlier", "thread", "load-earlier"].map((id) => document.getElementById(id));
const first = () => earlier.firstElementChild ?? thread.querySelector(".turn");
const nearTop = new IntersectionObserver((seen) => seen.at(-1).isIntersecting && load(), { root: scroller, rootMargin: "600px" });
let loading = null;

function watch() {
  button.hidden = !first()?.dataset.earlier;
  nearTop.disconnect();
  nearTop.observe(button);
}

const load = (query = "") => (loading ??= fetchEarlier(query).finally(() => (loading = null)));

// Fetches turns until the element with this id is on the page, and stops the view from following the end.
export async function loadBackTo(id) {
  scroller.ariaBusy = "true";
  while (!document.getElementById(id) && (await load("?many")));
  scroller.ariaBusy = null;
  holdView();
}

// Says whether there were any.
async function fetchEarlier(query) {
  const top = first();
  if (!top?.dataset.earlier) return;
  const reply = await fetch(top.dataset.earlier + query, { headers: { "HX-Request": "true" } }).catch(() => null);
  const html = reply?.ok && (await reply.text().catch(() => null));
  if (!html) return toast(button.dataset.failureWords);
  keepingPlace(top, () => {
    if (top === first()) earlier.insertAdjacentHTML("afterbegin", html); // unless the branch has changed meanwhile
    watch();
  });
  htmx.process(earlier);
  return true;
}

// Turns that lead to the new #thread stay on the page. Any others belong to a branch that is no longer in view.
document.addEventListener("htmx:before:swap", ({ detail: { tasks } }) => {
  const task = tasks.find(({ target }) => target === thread);
  if (!task) return;
  const shown = [...earlier.children, ...thread.querySelectorAll(".turn")];
  const parent = task.fragment.querySelector(".turn")?.dataset.parent;
  const count = shown.findIndex(({ id }) => id === parent) + 1;
  // What was the last turn is out of date if so many came while the socket was down.
  const isStale = (turn) => turn.parentElement === thread && turn === shown.at(-1);
  const kept = shown.slice(0, count).some(isStale) ? [] : shown.slice(0, count);
  for (const turn of [...earlier.children]) if (!kept.includes(turn)) turn.remove();
  earlier.append(...kept.filter((turn) => turn.parentElement === thread));
});

// A reconnect brings only #thread up to date, so earlier turns that can still change are fetched again.
document.addEventListener("htmx:ws:after:connection", () => {
  if (!earlier.querySelector("[data-state=unknown], [data-state=running]")) return;
  earlier.replaceChildren();
  watch();
});

thread.addEventListener("htmx:after:settle", ({ target }) => target === thread && watch());
button.addEventListener("click", () => load());
watch();
