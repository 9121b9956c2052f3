// The view follows new text only while the reader is at the end.
const scroller = document.getElementById("scroller");
const thread = document.getElementById("thread");
const button = document.getElementById("to-end");
let following = true;
let lastTop = 0;

export function followEnd() {
  following = true;
  button.hidden = true;
  scroller.scrollTop = scroller.scrollHeight;
}

if (thread) {
  scroller.addEventListener("scroll", () => {
    const atEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 24;
    if (atEnd || scroller.scrollTop < lastTop) following = atEnd;
    lastTop = scroller.scrollTop;
    button.hidden = following;
  });
  // Unfolding a call is reading, not news.
  thread.addEventListener("click", ({ target }) => {
    if (target.closest("summary") && scroller.scrollHeight > scroller.clientHeight) following = false;
  });
  const observer = new ResizeObserver(() => following && followEnd());
  observer.observe(thread);
  observer.observe(scroller);
  button.addEventListener("click", followEnd);
}
