// Applies frames of streamed text (see chatapp/lib/markdown/stream.py). Finished blocks are never touched again.
document.addEventListener("htmx:ws:before:message:incoming", (event) => {
  const { data } = event.detail.message;
  if (!data.startsWith("{")) return;
  event.preventDefault();
  const frame = JSON.parse(data);
  const open = document.querySelector(`#text-${frame.response} > .open-block`);
  if (!open) return;
  while (frame.whole && open.previousSibling) open.previousSibling.remove();
  if (frame.closed) {
    redraw(open, frame.closed);
    finish(open);
  }
  if (frame.open !== null) redraw(open, frame.open);
  if (frame.plain && frame.inline) lastWords(open).appendData(frame.plain);
  else if (frame.plain) plainTail(open).append(frame.plain);
});

// Frames are ahead of the database, so they alone change streaming text. Its final form is morphed in as usual.
htmx.registerExtension("stream", {
  htmx_before_morph_node(shown, { newNode }) {
    // A morph leaves folds as the reader has them, and would do so even with one that it has only just made.
    if (newNode.matches("details[open]") && !shown.firstChild) shown.open = true;
    if (!shown.matches(".streaming")) return true;
    if (newNode.matches(`.streaming#${shown.id}`)) return false;
    const open = shown.querySelector(":scope > .open-block");
    finish(open);
    open.remove();
    return true;
  },
});

// What is in the open block joins the finished ones. Moving a node drops a selection in it, so that is made again.
function finish(open) {
  const { anchorNode, anchorOffset, focusNode, focusOffset } = getSelection();
  const isSelected = open.contains(anchorNode) || open.contains(focusNode);
  open.before(...open.childNodes);
  if (!isSelected || [anchorNode, focusNode].includes(open)) return;
  getSelection().setBaseAndExtent(anchorNode, anchorOffset, focusNode, focusOffset);
}

// Text mostly grows at its end. Keeping the nodes keeps a selection in them, and how far a code block is scrolled.
function redraw(shown, html) {
  const wanted = document.createElement("template");
  wanted.innerHTML = html;
  patch(shown, wanted.content);
}

function patch(shown, wanted) {
  const nodes = [...wanted.childNodes];
  for (const [index, node] of nodes.entries()) {
    const old = shown.childNodes[index];
    if (!old) shown.append(node);
    else if (old instanceof Text && node instanceof Text && node.data.startsWith(old.data)) old.appendData(node.data.slice(old.length));
    else if (old.cloneNode().isEqualNode(node.cloneNode())) patch(old, node);
    else old.replaceWith(node);
  }
  while (shown.childNodes.length > nodes.length) shown.lastChild.remove();
}

function lastWords(node) {
  if (node instanceof Text) return node;
  return lastWords([...node.childNodes].findLast((child) => child.textContent.trim()));
}

function plainTail(open) {
  const tail = open.querySelector(":scope > .code-block:last-child code, :scope > .plain");
  return tail ?? open.appendChild(Object.assign(document.createElement("p"), { className: "plain" }));
}
