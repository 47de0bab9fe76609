// Whatever has data-objects lights up everything whose data-object it lists.
function light(element) {
  const trigger = element?.closest("[data-objects]");
  const objects = trigger ? trigger.dataset.objects.split(" ") : [];
  document.querySelector(".active")?.classList.remove("active");
  trigger?.classList.add("active");
  document.body.classList.toggle("pointing", Boolean(trigger));
  for (const mark of document.querySelectorAll("[data-object]")) {
    mark.classList.toggle("lit", objects.includes(mark.dataset.object));
  }
  const names = [...document.querySelectorAll(".lit[data-name]")].map((mark) => mark.dataset.name);
  document.getElementById("status").textContent = trigger ? names.join(", ") || "No objects" : "";
}

// Movement, not mouseover: Tab scrolls the page under a resting pointer, which must not take over.
document.addEventListener("mousemove", ({ target }) => {
  const trigger = target.closest("[data-objects]") ?? document.activeElement.closest("[data-objects]");
  if (trigger !== document.querySelector(".active")) light(trigger);
});
document.documentElement.addEventListener("mouseleave", () => light(document.activeElement));
document.addEventListener("focusin", ({ target }) => light(target));
document.addEventListener("focusout", () => light(null));
document.addEventListener("keydown", ({ key }) => {
  if (key === "Escape") {
    document.activeElement.blur();
    light(null);
  }
});
