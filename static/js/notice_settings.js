// The switch is the person's choice, for all their browsers. Each browser must also allow notifications.
const toggle = document.getElementById("by-browser");
const problem = document.getElementById("browser-problem");
const allow = document.getElementById("browser-allow");

function obstacle() {
  if (!isSecureContext) return "Browsers show notifications only on HTTPS or localhost.";
  if (!window.Notification || /Android/.test(navigator.userAgent)) return "This browser cannot show notifications from a page.";
  if (Notification.permission === "denied") return "This browser blocks notifications from Sayso. Allow them in its site settings.";
  return "";
}

function explain() {
  const undecided = !obstacle() && Notification.permission === "default";
  problem.textContent = undecided ? "This browser has not allowed them yet." : obstacle();
  problem.hidden = !toggle.checked || !problem.textContent;
  allow.hidden = !toggle.checked || !undecided;
}

async function ask() {
  explain();
  if (toggle.checked && !obstacle()) await Notification.requestPermission();
  explain();
}

toggle.addEventListener("change", ask);
allow.querySelector("button").addEventListener("click", ask);
explain();
