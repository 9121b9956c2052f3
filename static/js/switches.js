// A switch that saves itself shows what is stored, which `defaultChecked` holds.
const SWITCH = "[role=switch][hx-post]";
const RETRY = 3000;
let changes = 0;

function put(control, isOn) {
  control.checked = control.defaultChecked = isOn;
  control.dispatchEvent(new Event("stored"));
}

// A request that got no answer may have arrived all the same, and another tab may have changed a switch.
async function readAgain() {
  const before = changes;
  const reply = await fetch(location.href).catch(() => null);
  const text = await reply?.text().catch(() => null);
  const isBusy = changes !== before || document.querySelector(`${SWITCH}.htmx-request`);
  if (!text || reply.status >= 500 || isBusy) return setTimeout(readAgain, RETRY);
  const page = new DOMParser().parseFromString(text, "text/html");
  for (const { id, checked } of page.querySelectorAll(SWITCH)) {
    const control = document.getElementById(id);
    if (control) put(control, checked);
  }
}

document.addEventListener("change", () => changes++);
document.addEventListener("visibilitychange", () => !document.hidden && document.querySelector(SWITCH) && readAgain());

document.addEventListener("htmx:finally:request", ({ detail: { ctx } }) => {
  const control = ctx.sourceElement;
  if (!control.matches(SWITCH)) return;
  if (ctx.response?.raw.ok) {
    control.defaultChecked = ctx.request.body.has(control.name);
  } else {
    put(control, control.defaultChecked);
    readAgain();
  }
});
