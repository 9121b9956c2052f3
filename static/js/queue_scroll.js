// Each call is a page of its own, so the list's place is handed from page to page. It is kept as rows and not as
// pixels, because calls above it are decided meanwhile.
const KEY = "queue-place";
const list = document.getElementById("queue-list");
const place = JSON.parse(sessionStorage.getItem(KEY)) ?? { rows: [], open: [] };
const topOf = (element) => element.getBoundingClientRect().top - list.getBoundingClientRect().top;
const rowOf = (url) => list.querySelector(`.queue-row[href^="${url.split("?")[0]}"]`);

// The call in view and its neighbours, one of which marks the place once that call is decided.
function openCalls() {
  const review = document.querySelector(".review");
  if (!review?.offsetParent) return null;
  return [review.dataset.url, review.dataset.next, review.dataset.previous].filter(Boolean);
}

function rowsInView() {
  const rows = [...list.querySelectorAll(".queue-row")].map((row) => [row.id, topOf(row)]);
  return rows.filter(([, top]) => top >= 0 && top < list.clientHeight);
}

function scrollBackTo(rows) {
  const [id, top] = rows.find(([id]) => document.getElementById(id)) ?? [];
  if (id) list.scrollTop += topOf(document.getElementById(id)) - top;
}

scrollBackTo(place.rows);
(openCalls() ?? place.open).map(rowOf).find(Boolean)?.scrollIntoView({ block: "nearest" });

// A live update moves rows in a way that the browser's own scroll anchoring loses track of.
let beforeUpdate = [];
document.addEventListener("htmx:ws:before:message:incoming", () => (beforeUpdate = list.scrollTop ? rowsInView() : []));
list.addEventListener("htmx:after:settle", () => scrollBackTo(beforeUpdate));

addEventListener("pagehide", () => {
  const rows = list.offsetParent ? rowsInView() : place.rows;
  sessionStorage.setItem(KEY, JSON.stringify({ rows, open: openCalls() ?? [] }));
});
