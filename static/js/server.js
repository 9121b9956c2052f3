import "./switches.js";

const filter = document.getElementById("tool-filter");
const plain = (text) => text.toLowerCase().replace(/[\s_.-]+/g, " ");
const tools = [...document.querySelectorAll(".tool")].map((row) => [row, plain(row.querySelector("summary").textContent)]);

filter?.addEventListener("input", () => {
  const words = plain(filter.value).split(" ");
  for (const [row, text] of tools) row.hidden = !words.every((word) => text.includes(word));
  document.getElementById("no-tool").hidden = tools.some(([row]) => !row.hidden);
});
