// A draft stays in this browser until it is sent, its chat or its writer is deleted, its writer signs out, or
// someone else signs in. Every page loads this, since a deletion may lead to an error page or to the sign-in page.
const ANYONE = "draft:";
const WRITER = "sayso-writer";
const SIGN_OUT = "sayso-sign-out"; // changes at each one, so that every tab can tell
const signOutAtLoad = localStorage.getItem(SIGN_OUT);
const AT_ONCE = 50;
const { user, writer } = document.querySelector(".shell")?.dataset ?? {};
const mine = `${ANYONE}${user}:`;
const names = () => Object.keys(localStorage).filter((name) => name.startsWith(ANYONE));
const placeOf = (name) => name.slice(name.indexOf("/"));

export const NEW_SETTINGS = "settings/"; // where those of a chat that has not begun are kept
export const draftOf = (place) => JSON.parse(localStorage.getItem(mine + place));

export function keepDraft(place, draft) {
  // A tab that was left open still writes, when an upload ends or as it leaves for the sign-in page.
  if (localStorage.getItem(SIGN_OUT) !== signOutAtLoad) return;
  // Removed first, so that a full storage is left with no draft and not with an old one.
  localStorage.removeItem(mine + place);
  try {
    if (draft) localStorage.setItem(mine + place, JSON.stringify(draft));
    noteWriter();
  } catch {
    // The text is still in its box, and must still be sendable.
  }
}

function noteWriter() {
  if (!names().length) localStorage.removeItem(WRITER);
  else if (writer) localStorage.setItem(WRITER, writer);
}

function forget(isUnwanted) {
  for (const name of names().filter(isUnwanted)) localStorage.removeItem(name);
  if (!names().length) localStorage.removeItem(WRITER);
}

async function forgetDeleted() {
  const places = names().map(placeOf).filter((place) => !user || (place !== "/" && place !== location.pathname));
  const asking = writer ?? localStorage.getItem(WRITER);
  while (asking && places.length) {
    const query = new URLSearchParams([["writer", asking], ...places.splice(0, AT_ONCE).map((place) => ["place", place])]);
    const answer = await fetch(`/drafts/?${query}`).then((reply) => reply.json()).catch(() => null);
    forget((name) => answer?.gone?.includes(placeOf(name)));
  }
}

if (user) forget((name) => !name.startsWith(mine));
forgetDeleted();
document.addEventListener("htmx:after:settle", ({ target }) => target.id === "chat-list" && forgetDeleted());
document.addEventListener("submit", ({ target }) => {
  if (!target.matches("[action$='/logout/']")) return;
  forget(() => true);
  localStorage.setItem(SIGN_OUT, crypto.getRandomValues(new Uint32Array(1))[0]);
});
