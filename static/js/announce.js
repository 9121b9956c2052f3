// Tells a screen reader what the socket has changed, through one polite region. Text is read once it is whole.
const region = document.getElementById("announcer");
const PAUSE = 400;
const KEPT = 10_000; // or whoever reads on through the page would meet it again
const LONGEST = 1500;
const LAST_TURN = "#thread > .turn:last-child";
const text = (element, parts) => [...element.querySelectorAll(parts)].map((part) => part.textContent.trim()).join(", ");
const NEWS = {
  "#offline:not([hidden])": (notice) => notice.textContent,
  "#stop": () => region.dataset.working,
  [`${LAST_TURN} > .prose:not(.streaming)`]: (answer) => answer.innerText.slice(0, LONGEST),
  [`${LAST_TURN} .card[aria-label]`]: (card) => card.ariaLabel,
  [`${LAST_TURN} .line[data-state]:not([data-state=approved], [data-state=running])`]: (line) => text(line, "summary > :is(.name, .word)"),
  [`${LAST_TURN} > :is(.aside, .callout)`]: (remark) => (remark.querySelector("p") ?? remark).textContent,
  ":is(article.card, .review > * > section) > .comments .comment": (comment) => text(comment, ".byline > :first-child, .words"),
  ".preview[data-news]": (preview) => preview.dataset.news,
  "[data-caution=preview]": (caution) => caution.textContent,
  ".queue-row": (row) => text(row, "strong, .pill:first-child"),
  ".review:has(.review-actions.start) .review-title": (title) => text(title, "h2, .pill"),
  "body:not(:has(#thread, #queue-list)) #waiting-count .count": (count) => count.closest("a").textContent,
};

function news() {
  const found = Object.entries(NEWS).flatMap(([selector, words]) =>
    [...document.querySelectorAll(selector)].map((element) => [element.closest("[id]").id, words(element).trim()]),
  );
  return new Map(found.map(([id, words]) => [`${id} ${words}`, words]));
}

let known = news();
let timer = null;

function announce() {
  timer = null;
  const now = news();
  const fresh = [...now].filter(([key]) => !known.has(key));
  known = now;
  for (const [, textContent] of fresh) {
    const said = region.appendChild(Object.assign(document.createElement("p"), { textContent }));
    setTimeout(() => said.remove(), KEPT);
  }
}

new MutationObserver(() => (timer ??= setTimeout(announce, PAUSE))).observe(document.querySelector(".shell"), {
  subtree: true,
  childList: true,
  attributeFilter: ["hidden", "class", "aria-label"],
});
