// The chat's tools, instructions, options and model.
import { say } from "./words.js";

const form = document.getElementById("chat-settings");

form.addEventListener("submit", (event) => event.preventDefault());

// A new chat has no row yet for the server to describe.
form.addEventListener("change", () => {
  if (form.hasAttribute("hx-post")) return;
  const chosen = [...form.querySelectorAll("[name=servers]:checked")];
  const hosted = form.querySelectorAll(".hosted-tool :checked").length;
  const tools = chosen.reduce((sum, box) => sum + Number(box.dataset.tools), hosted);
  const who = chosen.length === 1 ? chosen[0].dataset.label : chosen.length && say("servers", { count: chosen.length });
  const count = tools && say(tools === 1 ? "tool" : "tools", { count: tools });
  document.getElementById("servers-summary").textContent = [who, count].filter(Boolean).join(" · ") || say("noTools");
});

// Morphing changes what a control starts as, not what it shows once someone has touched it.
form.addEventListener("htmx:after:settle", ({ target }) => {
  if (target === form && !form.querySelector("dialog[open]") && !form.matches(".htmx-request")) form.reset();
});
