// A chat that was opened from a search shows the match, and marks its words.
const id = document.getElementById("found").dataset.turn;
const words = JSON.parse(document.getElementById("found-words").textContent).sort((a, b) => b.length - a.length);
const escaped = words.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
// A match does not begin in the middle of a word, except in a script that has no spaces.
const pattern = new RegExp(`(?!(?<=[\\p{Cased}\\d])[\\p{Cased}\\d])(${escaped.join("|")})`, "gu");

function rangesIn(block) {
  const ranges = [];
  const texts = document.createTreeWalker(block, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    for (const { 0: word, index } of texts.currentNode.data.matchAll(pattern)) {
      const range = new Range();
      range.setStart(texts.currentNode, index);
      range.setEnd(texts.currentNode, index + word.length);
      ranges.push(range);
    }
  }
  return ranges;
}

function show(turn) {
  const ranges = [...turn.querySelectorAll(".sent, .bubble, .prose:not(details *)")].flatMap(rangesIn);
  // A highlight changes no element, so live updates leave it alone.
  CSS.highlights?.set("found", new Highlight(...ranges));

  const places = ranges.map((range) => ({ word: String(range).toLowerCase(), top: range.getBoundingClientRect().top }));
  const wordsNear = (at) => new Set(places.slice(at, at + 50).filter(({ top }) => top - places[at].top < 100).map(({ word }) => word)).size;
  const best = places.reduce((most, _, at) => (wordsNear(at) > wordsNear(most) ? at : most), 0);
  const scroller = turn.closest(".scroller");
  scroller.scrollBy(0, (places[best] ?? turn.getBoundingClientRect()).top - innerHeight / 3);
}

await document.fonts.ready;
// A shared chat comes in pages, and the server has sent the right one.
if (document.getElementById("earlier")) await (await import("./earlier.js")).loadBackTo(id);
const turn = document.getElementById(id);
if (turn) show(turn);

// A reload, after more was said, should not lead back here.
if (document.getElementById("thread")) history.replaceState(null, "", location.pathname);
