// Shows the notices that come over the socket (see chatapp/web/live/page.py). Every tab gets each; one shows it.
const SHOWN = "sayso-notices";
const REMEMBERED = 100;

document.addEventListener("htmx:ws:before:message:incoming", (event) => {
  const { data } = event.detail.message;
  if (!data.startsWith('{"kind": "notice"')) return;
  event.preventDefault();
  if (window.Notification?.permission === "granted") showOnce(JSON.parse(data));
});

// The lock settles a race between tabs, whose views of the storage can lag. The storage outlasts the tab that won.
function showOnce(notice) {
  navigator.locks.request(`${SHOWN}-${notice.id}`, { ifAvailable: true }, async (lock) => {
    const shown = localStorage.getItem(SHOWN)?.split(" ") ?? [];
    if (!lock || shown.includes(notice.id)) return;
    localStorage.setItem(SHOWN, [...shown, notice.id].slice(-REMEMBERED).join(" "));
    show(notice);
    await new Promise((release) => setTimeout(release, 10_000));
  });
}

function show({ title, text, path }) {
  // The tag makes later news of a call take the place of the earlier.
  const notification = new Notification(title, { body: text, tag: path, renotify: true });
  notification.addEventListener("click", () => {
    notification.close();
    window.open(path, "sayso-notice")?.focus(); // not this tab, which may hold a half-written message
  });
}
