// Keeps "4 min" and "23 h" current. The wording is that of the `distance` template filter.
import { say } from "./words.js";

function distance(moment) {
  const minutes = Math.floor(Math.abs(moment - Date.now()) / 60_000);
  if (minutes < 60) return minutes ? say("minutes", { count: minutes }) : say("moment");
  return minutes < 2880 ? say("hours", { count: Math.floor(minutes / 60) }) : say("days", { count: Math.floor(minutes / 1440) });
}

setInterval(() => {
  for (const time of document.querySelectorAll("time")) time.textContent = distance(new Date(time.dateTime));
}, 30_000);

document.addEventListener("pointerover", ({ target }) => {
  if (target.matches?.("time")) target.title = new Date(target.dateTime).toLocaleString();
});
