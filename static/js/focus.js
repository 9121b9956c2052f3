// When the control that has the keyboard's focus is replaced, the focus stays where that control stood.
// It never lands on a button: a second Enter must not decide another call.
let trail = []; // the focused element, then its ancestors
let parked = null;

document.addEventListener("focusin", (event) => {
  trail = event.target.matches(":focus-visible") ? event.composedPath().filter((each) => each instanceof HTMLElement) : [];
});
document.addEventListener("pointerdown", () => (trail = []));

new MutationObserver(() => {
  const [lost, ...ancestors] = trail;
  // A morph takes the focus from a parked element too, by removing its tabindex.
  if (!lost || document.activeElement !== document.body || (lost.isConnected && lost !== parked)) return;
  const place = lost.isConnected ? lost : ancestors.find((each) => each.id && each.checkVisibility());
  if (!place) return;
  parked = place.closest(".composer")?.querySelector("#message") ?? place.querySelector(":scope > .line > summary") ?? place;
  if (parked === place && !place.matches("summary, textarea, [tabindex]")) parked.tabIndex = -1;
  parked.focus({ preventScroll: true });
}).observe(document.body, { subtree: true, childList: true, attributeFilter: ["tabindex"] });
