// A message goes with a key. So sending it again makes no second one, and the server can say whether it has arrived.
const STARTS_A_TURN = /^\/(chats|turns)\/(.*\/)?(start|messages|edit|regenerate)\/$/;

// `crypto.randomUUID` is missing on plain HTTP.
export const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

export async function findChatWith(key) {
  const asking = fetch(`/drafts/?key=${key}`, { signal: AbortSignal.timeout(5000) });
  return (await asking.then((reply) => reply.json()).catch(() => null))?.chat;
}

// A reply that the network or a proxy lost is no failure, if its request arrived.
document.addEventListener("htmx:before:request", ({ detail: { ctx } }) => {
  const { action, method, body } = ctx.request;
  if (method !== "POST" || !STARTS_A_TURN.test(action)) return;
  if (!body.has("key")) body.set("key", newKey());
  ctx.fetch = async (...request) => {
    const sending = fetch(...request);
    const reply = await sending.catch(() => null);
    if (reply?.status <= 500) return reply;
    const chat = await findChatWith(body.get("key"));
    if (!chat) return sending;
    return new Response(null, { status: 204, headers: chat === location.pathname ? {} : { "HX-Redirect": chat } });
  };
});
