import "./composer.js";
import "./copy.js";
import "./offers.js";
import "./settings.js";
import "./shortcuts.js";
import "./stream.js";
import "./versions.js";

const title = document.getElementById("chat-title");

title?.addEventListener("htmx:after:settle", () => {
  const name = title.textContent.trim();
  document.querySelector("#delete-title > bdi").textContent = name;
  const field = document.querySelector("#rename-dialog [name=title]");
  field.defaultValue = name;
  if (!field.closest("dialog").open) field.form.reset();
});
