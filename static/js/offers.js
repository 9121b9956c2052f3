// A server's prompts as slash commands, and the search among its resources.
const message = document.getElementById("message");
const list = document.getElementById("commands");
const tray = document.getElementById("drafts");
let listedFor = null;

const command = () => message.value.match(/^\/(\S*)$/)?.[1];
const options = () => [...list.querySelectorAll("[role=option]:not([hidden])")];

function filter(within, typed) {
  const words = typed.toLowerCase().split(/\s+/);
  for (const each of within.querySelectorAll("[data-name]")) {
    each.hidden = !words.every((word) => each.dataset.name.toLowerCase().includes(word));
  }
}

function select(option) {
  for (const each of list.querySelectorAll("[role=option]")) each.ariaSelected = each === option;
  message.ariaActiveDescendantElement = option ?? null;
  option?.scrollIntoView({ block: "nearest" });
}

function close() {
  list.hidden = true;
  select(null);
}

function open() {
  const servers = new FormData(document.getElementById("chat-settings")).getAll("servers").join();
  if (servers !== listedFor) {
    listedFor = servers;
    list.innerHTML = '<p class="offer-note" aria-busy="true">Looking for prompts…</p>';
    list.dispatchEvent(new Event("list"));
  }
  list.hidden = false;
  narrow();
}

function narrow() {
  filter(list, command() ?? "");
  if (!list.hidden) select(options()[0]);
}

list.addEventListener("htmx:after:settle", narrow);
list.addEventListener("htmx:finally:request", ({ target, detail }) => {
  // A server that was left out may be back the next time.
  if (target === list && (detail.ctx.response?.status !== 200 || list.querySelector("a"))) listedFor = null;
});
list.addEventListener("mousedown", (event) => event.preventDefault()); // the message keeps the focus
list.addEventListener("mousemove", ({ target }) => target.closest(".offer") && select(target.closest(".offer")));
list.addEventListener("click", close);
message.addEventListener("blur", close);
message.addEventListener("input", () => (command() === undefined ? close() : list.hidden ? open() : narrow()));
document.getElementById("choose-prompt").addEventListener("click", () => setTimeout(() => (message.focus(), open())));

// Before the composer's own listener, to which Enter means Send.
message.addEventListener(
  "keydown",
  (event) => {
    if (list.hidden || event.isComposing || event.shiftKey) return;
    const shown = options();
    const at = shown.findIndex((each) => each.ariaSelected === "true");
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === "Escape") close();
    else if (step && shown.length) select(shown.at((at + step) % shown.length));
    else if (["Enter", "Tab"].includes(event.key) && shown[at]) shown[at].click();
    else if (event.key !== "Enter" || !list.querySelector("[aria-busy]")) return;
    event.preventDefault();
    event.stopImmediatePropagation();
  },
  { capture: true },
);

// A prompt's text arrives with its files. It takes the place of its command, or follows what was written.
new MutationObserver(() => {
  const taken = tray.querySelector("data");
  if (!taken) return;
  taken.remove();
  message.value = [command() === undefined && message.value.trimEnd(), taken.value].filter(Boolean).join("\n\n");
  message.dispatchEvent(new Event("input"));
  message.focus();
}).observe(tray, { childList: true });

document.addEventListener("input", ({ target }) => {
  if (target.matches("[data-filter]")) filter(target.closest("dialog"), target.value);
});
