const form = document.getElementById("rule");

form.addEventListener("change", ({ target }) => {
  const fields = form.elements;
  // What a choice hides must not stay set.
  if (fields.effect.value !== "ask") {
    fields.reviewers.value = "";
    fields.require_note.checked = false;
  }
  if (!fields.reviewers.value) fields.approvals.value = 1;
  // A comparison is the start of the condition that replaces it.
  const source = document.getElementById("rule-source");
  if (target === fields.applies && target.value === "cel" && source) fields.when.value = source.textContent;
});
