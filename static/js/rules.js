const form = document.getElementById("rule");
const { applies, when } = form.elements;
let isWritten = applies.value === "cel";

when.addEventListener("input", () => (isWritten = when.value.trim() !== ""));

// A comparison is the start of the condition that replaces it, unless that would erase one that somebody wrote.
applies.addEventListener("change", () => {
  const source = document.getElementById("rule-source");
  if (applies.value === "cel" && source && !isWritten) when.value = source.textContent;
});

// A refused save comes back at the top of the page, and on a phone its cause can be far below.
form.querySelector("[aria-invalid]")?.focus();

// The first group is added in another tab. A reload would list it here, but would lose the draft.
if (form.querySelector("[data-field=reviewers] a")) {
  addEventListener("focus", async () => {
    const html = await fetch(location.href).then((reply) => reply.text()).catch(() => "");
    const listed = new DOMParser().parseFromString(html, "text/html").querySelectorAll("[name=reviewers] option");
    for (const part of [form, document.getElementById("new-stage").content]) {
      for (const select of part.querySelectorAll("[name=reviewers], [name=stage_asks], [name=stage_escalate_to]")) {
        const known = [...select.options].map(({ value }) => value);
        select.append(...[...listed].filter(({ value }) => !known.includes(value)).map(({ text, value }) => new Option(text, value)));
      }
    }
  });
}
