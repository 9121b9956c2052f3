// Back and Reload return to where the reader was. Browsers do that for the window, but not for a part that scrolls.
const KEY = `sayso-place:${location.pathname}`;
const scroller = document.querySelector("main > .scroller");
const thread = document.getElementById("thread");
const topOf = (element) => element.getBoundingClientRect().top;

function findPlace() {
  if (!thread) return scroller.scrollTop && { top: scroller.scrollTop };
  // A chat grows at both ends, so its place is a turn. Someone who was at its end wants the end again.
  if (document.getElementById("to-end").hidden) return null;
  const turn = [...scroller.querySelectorAll(".turn")].findLast((each, at) => !at || topOf(each) <= topOf(scroller));
  return turn && { id: turn.id, top: topOf(turn), head: thread.lastElementChild.id };
}

async function returnToTurn({ id, top, head }) {
  if (!document.getElementById(head)) return; // another version is in view
  await (await import("./earlier.js")).loadBackTo(id);
  const turn = document.getElementById(id);
  if (turn) scroller.scrollBy(0, topOf(turn) - top);
}

function returnTo(place) {
  scroller.scrollTop = place.top;
  // A list that loads as it is scrolled may not reach that far yet.
  if (scroller.scrollTop < place.top - 1 && scroller.querySelector("[hx-trigger=revealed]")) {
    scroller.addEventListener("htmx:after:settle", () => returnTo(place), { once: true });
  }
}

if (scroller) {
  const place = JSON.parse(sessionStorage.getItem(KEY));
  const isBack = performance.getEntriesByType("navigation")[0].type !== "navigate";
  if (place && isBack) document.fonts.ready.then(() => (thread ? returnToTurn(place) : returnTo(place)));
  addEventListener("pagehide", () => sessionStorage.setItem(KEY, JSON.stringify(findPlace() ?? null)));
}
