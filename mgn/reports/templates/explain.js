const objectsOf = (trigger) => trigger?.dataset.objects.split(" ") ?? [];

function mark(name, objects) {
  for (const element of document.querySelectorAll("[data-object]")) {
    element.classList.toggle(name, objects.includes(element.dataset.object));
  }
}

// Whatever has data-objects lights up everything whose data-object it lists.
function light(element) {
  const trigger = element?.closest("[data-objects]");
  document.querySelector(".active")?.classList.remove("active");
  trigger?.classList.add("active");
  document.body.classList.toggle("pointing", Boolean(trigger));
  const objects = objectsOf(trigger);
  mark("lit", objects);
  // One object shows all its relations, and several show those between them.
  for (const arrow of document.querySelectorAll("[data-ends]")) {
    const litEnds = arrow.dataset.ends.split(" ").filter((end) => objects.includes(end));
    arrow.classList.toggle("lit", litEnds.length >= (objects.length === 1 ? 1 : 2));
  }
  const names = [...document.querySelectorAll(".lit[data-name]")].map((lit) => lit.dataset.name);
  const status = document.getElementById("status");
  status.textContent = trigger ? names.join(", ") || trigger.dataset.none || "No objects" : "";
  if (status.scrollHeight > status.clientHeight + 1 && names.length > 1) {
    status.textContent = `${names[0]}, and ${names.length - 1} more`;
  }
}

const steps = [...document.querySelectorAll("#program tbody tr")];
let step = -1;
const pointedAtByKeyboard = () => (document.activeElement.dataset.move ? steps[step] : document.activeElement);

for (const button of document.querySelectorAll("[data-move]")) {
  button.addEventListener("click", () => {
    step = Math.min(Math.max(step + Number(button.dataset.move), 0), steps.length - 1);
    button.focus(); // Safari gives a clicked button no focus
    light(steps[step]);
  });
}

// Movement, not mouseover: Tab scrolls the page under a resting pointer, which must not take over.
document.addEventListener("mousemove", ({ target }) => {
  const trigger = target.closest("[data-objects]") ?? pointedAtByKeyboard()?.closest("[data-objects]");
  if (trigger !== document.querySelector(".active")) light(trigger);
});
document.documentElement.addEventListener("mouseleave", () => light(pointedAtByKeyboard()));
document.addEventListener("focusin", () => light(pointedAtByKeyboard()));
document.addEventListener("focusout", () => light(null));
document.addEventListener("keydown", ({ key }) => {
  if (key === "Escape") {
    document.activeElement.blur();
    light(null);
  }
});
