// Unsent text stays in this browser until it is sent, its writer signs out, or someone else signs in.
const ANYONE = "draft:";
const mine = `${ANYONE}${document.querySelector(".shell").dataset.user}:`;

export const draftOf = (place) => JSON.parse(localStorage.getItem(mine + place));

export function keepDraft(place, draft) {
  // Removed first, so that a full storage is left with no draft and not with an old one.
  localStorage.removeItem(mine + place);
  try {
    if (draft?.text) localStorage.setItem(mine + place, JSON.stringify(draft));
  } catch {
    // The text is still in its box, and must still be sendable.
  }
}

function forget(isUnwanted) {
  for (const name of Object.keys(localStorage)) if (name.startsWith(ANYONE) && isUnwanted(name)) localStorage.removeItem(name);
}

forget((name) => !name.startsWith(mine));
document.addEventListener("submit", ({ target }) => target.matches("[action$='/logout/']") && forget(() => true));
