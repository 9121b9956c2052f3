// The rule editor's stages. The server reads the rows in the order in which they stand.
const list = document.getElementById("stages");

if (list) {
  const form = list.closest("form");
  const add = document.getElementById("add-stage");
  const { reviewers, approvals } = form.elements;
  const field = (row, name) => row.querySelector(`[name=stage_${name}]`);

  function number() {
    [...list.children].forEach((row, index) => {
      row.querySelector("[data-number]").textContent = index + 1;
      row.querySelector("[data-stage=up]").disabled = !row.previousElementSibling;
      row.querySelector("[data-stage=down]").disabled = !row.nextElementSibling;
    });
    add.hidden = list.children.length >= Number(list.dataset.most);
  }

  function changed() {
    number();
    document.getElementById("id_stages_error")?.remove(); // It names the stages by their old numbers.
    form.dispatchEvent(new Event("input"));
  }

  add.addEventListener("click", () => {
    const row = document.importNode(document.getElementById("new-stage").content.firstElementChild, true);
    if (!list.children.length) {
      field(row, "asks").value = reviewers.value || "manager";
      field(row, "approvals").value = approvals.value;
    }
    list.append(row);
    changed();
    field(row, "asks").focus();
  });

  list.addEventListener("click", ({ target }) => {
    const button = target.closest("[data-stage]");
    if (!button) return;
    const row = button.closest("li");
    if (button.dataset.stage === "remove") return remove(row);
    // Its neighbour moves, since an element that is moved loses the focus.
    if (button.dataset.stage === "up") row.after(row.previousElementSibling);
    else row.before(row.nextElementSibling);
    changed();
    if (button.disabled) field(row, "asks").focus();
  });

  function remove(row) {
    const group = field(row, "asks").value;
    // The last stage's group stays on as the reviewers, so that the rule does not fall to the requester.
    if (list.children.length === 1 && group && group !== "manager") {
      reviewers.value = group;
      approvals.value = field(row, "approvals").value;
    }
    row.remove();
    changed();
    (list.children.length ? add : reviewers).focus();
  }

  number();
  if (!form.querySelector("[aria-invalid]")) document.getElementById("id_stages_error")?.scrollIntoView({ block: "center" });
}
