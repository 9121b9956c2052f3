// Says when the socket is down. The server brings the page up to date on each connect.
const NOT_ALLOWED = 4403;
const notice = document.getElementById("offline");
let timer = null;

document.addEventListener("htmx:ws:after:connection", () => {
  clearTimeout(timer);
  timer = null;
  notice.hidden = true;
});

document.addEventListener("htmx:ws:close", async ({ detail }) => {
  if (detail.code === NOT_ALLOWED) {
    // The wait lets a page that is leaving anyway (after Delete, or Sign out) get there first.
    setTimeout(() => location.reload(), 1500);
    return;
  }
  timer ??= setTimeout(() => (notice.hidden = false), 2000);
  if (notice.hidden) return;
  // A refused handshake looks like any other failure, so ask whether this page is still ours.
  const answer = await fetch(location.href, { method: "HEAD", redirect: "manual" }).catch(() => null);
  if (answer?.type === "opaqueredirect" || answer?.status === 404) location.reload();
});
