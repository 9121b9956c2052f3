// Not a module: it must run before the first paint, or a dark page would flash white.
{
  const KEY = "sayso-theme";
  const apply = () => {
    const theme = (document.documentElement.dataset.theme = localStorage.getItem(KEY) ?? "system");
    for (const choice of document.querySelectorAll("input[name=theme]")) choice.checked = choice.value === theme;
  };
  apply();
  for (const event of ["DOMContentLoaded", "pageshow", "storage"]) addEventListener(event, apply);
  addEventListener("change", ({ target }) => {
    if (!target.matches("input[name=theme]")) return;
    localStorage.setItem(KEY, target.value);
    apply();
  });
}
