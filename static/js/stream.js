// Applies frames of streamed text (see chatapp/lib/markdown_stream.py). Finished blocks are never touched again.
document.addEventListener("htmx:ws:before:message:incoming", (event) => {
  const { data } = event.detail.message;
  if (!data.startsWith("{")) return;
  event.preventDefault();
  const frame = JSON.parse(data);
  const open = document.querySelector(`#text-${frame.response} > .open-block`);
  if (!open) return;
  if (frame.whole) open.parentElement.replaceChildren(open);
  if (frame.closed) open.insertAdjacentHTML("beforebegin", frame.closed);
  if (frame.open !== null) open.innerHTML = frame.open;
  if (frame.plain) plainTail(open).append(frame.plain);
});

// Frames are ahead of the database, so they alone change streaming text. Its final form is morphed in as usual.
htmx.registerExtension("stream", {
  htmx_before_morph_node: (shown, { newNode }) => !(shown.matches(".streaming") && newNode.matches(`.streaming#${shown.id}`)),
});

function plainTail(open) {
  const tail = open.querySelector(":scope > pre:last-child > code, :scope > .plain");
  return tail ?? open.appendChild(Object.assign(document.createElement("p"), { className: "plain" }));
}
