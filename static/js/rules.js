const form = document.getElementById("rule");

form.addEventListener("change", ({ target }) => {
  const fields = form.elements;
  // A comparison is the start of the condition that replaces it.
  const source = document.getElementById("rule-source");
  if (target === fields.applies && target.value === "cel" && source) fields.when.value = source.textContent;
});
