
// Marks the field that the page's problem is in.

/** `place` is a control's name, or a JSON Pointer into what the form stands for. */
function controlAt(place) {
  const controls = [...document.querySelectorAll("main :is(input:not([type=hidden]), select, textarea)")];
  const named = (name) => controls.filter((control) => control.name === name);
  if (!place.startsWith("/")) return named(place)[0];

  const steps = place.split("/").slice(1);
  const words = steps.map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~"));
  for (let length = steps.length; length > 0; length--) {
    const pointer = `/${steps.slice(0, length).join("/")}`;
    const claims = ({ dataset }) => dataset.pointer === pointer || dataset.pointer?.split(" ").includes(pointer);
    const control = controls.find(claims) ?? named(JSON.stringify(words.slice(0, length)))[0];
    if (control) return control;
  }
  // In `/rules/2/when`, the number chooses among the controls of that name.
  const found = words.map((word, index) => named(word)[/^\d+$/.test(words[index - 1]) ? words[index - 1] : 0]);
  return found.find(Boolean);
}

function markMistake(problem) {
  const control = controlAt(problem.dataset.field);
  if (!control) return;
  const described = control.getAttribute("aria-describedby") ?? "";
  control.setAttribute("aria-invalid", "true");
  control.setAttribute("aria-describedby", `${problem.id} ${described}`.trim());
  callByLabel(problem, control);
  // The problem itself may be far above.
  control.parentElement.dataset.mistake = problem.textContent;
  reveal(control);
  control.focus();
  const unmark = () => {
    control.removeAttribute("aria-invalid");
    delete control.parentElement.dataset.mistake;
  };
  control.addEventListener("input", unmark, { once: true });
}

/** A message starts with the name that the API has for the field, such as `expires_in`. */
function callByLabel({ firstChild: start }, { name, labels }) {
  const label = [...labels].find((one) => one.htmlFor && !one.children.length)?.textContent;
  if (label && start?.data?.toLowerCase().startsWith(`${name}: `)) start.replaceData(0, name.length, label);
}

function reveal(control) {
  for (let box = control.closest("details"); box; box = box.parentElement.closest("details")) box.open = true;
}

document.querySelectorAll("#problem[data-field]").forEach(markMistake);
