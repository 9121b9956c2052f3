// Safari ends an IME composition before it reports the key that ended it, with key code 229.
export const isComposing = (event) => event.isComposing || event.keyCode === 229;

export function sendOnEnter(event) {
  if (event.key !== "Enter" || event.shiftKey || isComposing(event)) return;
  // A phone has no Shift+Enter for a new line.
  if (matchMedia("(pointer: coarse)").matches && !event.ctrlKey && !event.metaKey) return;
  event.preventDefault();
  event.target.form.requestSubmit();
}
