import "./composer.js";
import "./settings.js";
import "./stream.js";

const title = document.getElementById("chat-title");
title?.addEventListener("htmx:after:settle", () => (document.title = `${title.textContent.trim()} · Sayso`));
