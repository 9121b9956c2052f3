// The switch is the person's choice, for all their browsers. Each browser must also allow notifications.
import "./switches.js";
import { say } from "./words.js";

const toggle = document.getElementById("by-browser");
const problem = document.getElementById("browser-problem");
const allow = document.getElementById("browser-allow");

function obstacle() {
  if (!isSecureContext) return say("noticesInsecure");
  if (!window.Notification || /Android/.test(navigator.userAgent)) return say("noticesMissing");
  if (Notification.permission === "denied") return say("noticesBlocked");
  return "";
}

function explain() {
  const undecided = !obstacle() && Notification.permission === "default";
  problem.textContent = undecided ? say("noticesUndecided") : obstacle();
  problem.hidden = !toggle.checked || !problem.textContent;
  allow.hidden = !toggle.checked || !undecided;
}

async function ask() {
  explain();
  if (toggle.checked && !obstacle()) await Notification.requestPermission();
  explain();
}

toggle.addEventListener("change", ask);
toggle.addEventListener("stored", explain);
allow.querySelector("button").addEventListener("click", ask);
explain();
