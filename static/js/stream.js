// Applies frames of streamed text (see chatapp/lib/markdown_stream.py). Finished blocks are never touched again.
document.addEventListener("htmx:ws:before:message:incoming", (event) => {
  const { data } = event.detail.message;
  if (!data.startsWith("{")) return;
  event.preventDefault();
  const frame = JSON.parse(data);
  const open = document.querySelector(`#stream-${frame.response} > .open-block`);
  if (!open) return;
  if (frame.whole) open.parentElement.replaceChildren(open);
  if (frame.closed) open.insertAdjacentHTML("beforebegin", frame.closed);
  if (frame.open !== null) open.innerHTML = frame.open;
  if (frame.plain) plainTail(open).append(frame.plain);
});

function plainTail(open) {
  const tail = open.querySelector(":scope > pre:last-child > code, :scope > .plain");
  return tail ?? open.appendChild(Object.assign(document.createElement("p"), { className: "plain" }));
}
