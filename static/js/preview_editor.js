document.addEventListener("click", ({ target }) => {
  if (!target.closest("#recheck-off")) return;
  const { recheck } = document.getElementById("draft").elements;
  recheck.checked = false;
  recheck.focus();
});

// An error of the last save would otherwise stand beside a trial that has since succeeded.
document.addEventListener("input", ({ target }) => {
  target.removeAttribute("aria-invalid");
  target.closest("#draft .field")?.querySelector(".error")?.remove();
});

// On a phone, the cause of a refused save can be far above its button.
document.addEventListener("htmx:finally:request", ({ detail: { ctx } }) => {
  if (ctx.sourceElement.id === "draft") ctx.sourceElement.querySelector("[role=alert], [aria-invalid]")?.focus();
});
