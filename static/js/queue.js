// The queue opens on its first call. That call stays in view, also after a reconnect or a reload, whoever decides it.
import "./queue_keys.js";
import "./queue_scroll.js";

const detail = document.getElementById("queue-detail");
const shown = () => detail.querySelector(".review[data-call]");

document.addEventListener("htmx:ws:before:connection", ({ detail: { connection } }) => {
  const url = new URL(connection.url);
  url.searchParams.set("call", shown()?.dataset.call ?? "");
  connection.url = url.href;
});

function keepInAddress() {
  // A phone shows only the list until a call is opened.
  if (shown()?.offsetParent) history.replaceState(null, "", shown().dataset.url + location.search);
}

keepInAddress();
detail.addEventListener("htmx:after:settle", keepInAddress);
