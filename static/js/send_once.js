// Every form is sent once, however it is clicked. All pages load this, the admin's too, before they can be clicked.
{
  const PLAIN_FORM = "form[method=post i]";
  const SENDER = "button:is([hx-post], [form]), [hx-post] button, form[method=post i] :is(button:not([type=button]), [type=submit])";
  const sent = new Map();
  let firstClickIsSpent = true; // it sent a form, or it was on the page before this one
  let opensElsewhere = false;

  // By the second half of a double click, Stop may stand where Send stood, or the next page's Done where Create did.
  function isRepeat({ detail, target }) {
    if (detail < 2 || target.closest(".stepper")) return false;
    if (target.closest(SENDER)) return true;
    return firstClickIsSpent && detail === 2; // more clicks than two are someone paging through a list
  }

  function swallow(event) {
    event.preventDefault();
    event.stopImmediatePropagation();
  }

  // Sayso answers a key that it has seen as it did the first time. The same values keep their key until an answer comes.
  function addKey(form, submitter) {
    form.querySelector("[name=form_key]")?.remove();
    const values = JSON.stringify([...new FormData(form, submitter)]);
    if (sent.get(form)?.values !== values) sent.set(form, { values, key: crypto.getRandomValues(new Uint32Array(4)).join("-") });
    form.append(Object.assign(document.createElement("input"), { type: "hidden", name: "form_key", value: sent.get(form).key }));
  }

  function release() {
    for (const form of sent.keys()) form.ariaBusy = null;
  }

  const early = (type, listener) => addEventListener(type, listener, { capture: true });

  early("mousedown", ({ detail }) => {
    if (detail === 1) firstClickIsSpent = false;
  });

  early("click", (event) => {
    if (isRepeat(event)) swallow(event);
    opensElsewhere = event.ctrlKey || event.metaKey || event.shiftKey;
  });

  early("submit", (event) => {
    firstClickIsSpent = true;
    if (!event.target.matches(PLAIN_FORM)) return;
    if (event.target.ariaBusy) swallow(event);
    else addKey(event.target, event.submitter);
  });

  addEventListener("submit", ({ target, submitter, defaultPrevented }) => {
    if (defaultPrevented || !target.matches(PLAIN_FORM)) return;
    if (submitter && opensElsewhere) sent.delete(target); // the answer goes to another tab, and this page stays in use
    else target.ariaBusy = "true";
  });

  // The person stopped the page from loading. Older browsers do not say so, but Escape is the key for it.
  window.navigation?.addEventListener("navigateerror", release);
  addEventListener("keydown", ({ key }) => key === "Escape" && release());
  addEventListener("pageshow", ({ persisted }) => {
    if (!persisted) return;
    release();
    sent.clear();
  });
}
