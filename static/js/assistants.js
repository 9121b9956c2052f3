// Adding and removing an assistant's examples.
const examples = document.getElementById("examples");
const blank = examples.firstElementChild.cloneNode(true);
const add = document.getElementById("add-example");
for (const box of blank.querySelectorAll("textarea")) box.value = box.defaultValue = "";

add.addEventListener("click", () => examples.appendChild(blank.cloneNode(true)).firstElementChild.focus());

examples.addEventListener("click", ({ target }) => {
  if (!target.closest("button")) return;
  target.closest(".example").remove();
  add.focus();
});
