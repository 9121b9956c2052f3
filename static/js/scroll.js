// The view follows new text only while the reader is at the end.
const scroller = document.getElementById("scroller");
const thread = document.getElementById("thread");
const button = document.getElementById("to-end");
let following = true;
let lastTop = 0;
const isAtEnd = () => scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 24;

export function followEnd() {
  following = true;
  button.hidden = true;
  scroller.scrollTop = scroller.scrollHeight;
}

export function holdView() {
  following = false;
}

// Safari does not anchor the view when something is added above it.
export function keepingPlace(anchor, change) {
  const before = anchor.getBoundingClientRect().top;
  change();
  if (following) followEnd();
  else if (anchor.isConnected) scroller.scrollBy(0, anchor.getBoundingClientRect().top - before);
}

if (thread) {
  scroller.addEventListener("scroll", () => {
    if (isAtEnd() || scroller.scrollTop < lastTop) following = isAtEnd();
    lastTop = scroller.scrollTop;
    button.hidden = following;
  });
  // Unfolding a call is reading, not news.
  scroller.addEventListener("click", ({ target }) => {
    if (target.closest("summary") && scroller.scrollHeight > scroller.clientHeight) holdView();
  });
  const observer = new ResizeObserver(() => (following ? followEnd() : (button.hidden = isAtEnd())));
  observer.observe(thread);
  observer.observe(scroller);
  button.addEventListener("click", followEnd);
  followEnd();
  lastTop = scroller.scrollTop;
}
