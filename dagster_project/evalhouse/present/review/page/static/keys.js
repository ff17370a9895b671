// The keyboard. The forms work without this file.
"use strict";

const SAME_AS = { y: "1", n: "0" }; // on a question of yes or no
let criteria = [];
let active = null;

function activate(criterion, scroll = true) {
  active = criterion;
  for (const each of criteria) each.classList.toggle("active", each === active);
  showMeantStep();
  if (!scroll) return;
  active.scrollIntoView({ block: "nearest" });
  document.activeElement.blur();
  active.querySelector("[type=number]")?.focus();
}

function move(by) {
  activate(criteria[criteria.indexOf(active) + by] ?? active);
}

function showMeantStep() {
  document.querySelector(".step.meant")?.classList.remove("meant");
  const { number } = active.querySelector(".meant").selectedOptions[0].dataset;
  const step = document.querySelector(`[data-step="${number}"]`);
  step?.classList.add("meant");
  return step;
}

function cycle(select, by) {
  select.selectedIndex = (select.selectedIndex + by + select.length) % select.length;
}

function chooseStep(by) {
  cycle(active.querySelector(".meant"), by);
  showMeantStep()?.scrollIntoView({ block: "nearest" });
}

function isAnswered(criterion) {
  return criterion.querySelector("input:checked") || criterion.querySelector("[type=number]")?.value;
}

function score(key) {
  const choices = [...active.querySelectorAll("[data-score-key]")];
  const isYesOrNo = choices[0].value === "1" && choices[1]?.value === "0";
  const wanted = (isYesOrNo && SAME_AS[key]) || key;
  const choice = choices.find((each) => each.dataset.scoreKey === wanted);
  if (!choice) return false;
  choice.click();
  move(1);
  return true;
}

const ACTIONS = {
  j: () => move(1),
  k: () => move(-1),
  s: () => cycle(active.querySelector(".severity"), 1),
  "]": () => chooseStep(1),
  "[": () => chooseStep(-1),
  c: () => active.querySelector(".note").focus(),
};

// Says whether the key was used.
function press({ key, target, repeat }) {
  if (target.matches(".note")) {
    if (key !== "Escape" && key !== "Enter") return false;
    activate(active);
    return true;
  }
  if (key === "Enter" && target.matches("a, button")) return false;
  if (key === "Enter" && target.matches("[type=number]") && active !== criteria.at(-1)) {
    move(1);
    return true;
  }
  if (active && Object.hasOwn(ACTIONS, key)) {
    ACTIONS[key]();
    return true;
  }
  // A held key must not label, or undo, run after run.
  const button = [...document.querySelectorAll("[data-key]")].find((b) => b.dataset.key === key);
  if (repeat) return Boolean(button);
  button?.click();
  return Boolean(button) || (active !== null && score(key));
}

function watch(form) {
  criteria = [...form.querySelectorAll(".criterion")];
  activate(criteria[0], false);
  active.querySelector("[type=number]")?.focus({ preventScroll: true });
  form.addEventListener("focusin", ({ target }) => {
    if (target.closest(".criterion")) activate(target.closest(".criterion"), false);
  });
  form.addEventListener("input", ({ target }) => {
    const criterion = target.closest(".criterion");
    if (target.type === "checkbox") criterion.querySelector("[type=number]").value = "";
    if (target.type === "number") criterion.querySelector("[type=checkbox]").checked = false;
    criterion.classList.remove("missing");
    showMeantStep();
  });
  form.addEventListener("submit", (event) => {
    const missing = criteria.filter((each) => !isAnswered(each));
    if (missing.length === 0) return;
    event.preventDefault();
    for (const each of missing) each.classList.add("missing");
    document.getElementById("status").textContent = "Not saved: every criterion needs an answer.";
    activate(missing[0]);
  });
  for (const step of document.querySelectorAll("[data-step]")) {
    step.querySelector(".heading").addEventListener("click", () => {
      active.querySelector(`[data-number="${step.dataset.step}"]`).selected = true;
      showMeantStep();
    });
  }
}

document.addEventListener("DOMContentLoaded", () => {
  const form = document.getElementById("labels");
  if (form) watch(form);
  document.addEventListener("keydown", (event) => {
    // Some layouts type [ and ] with AltGr or Option.
    const isChord = (event.ctrlKey || event.altKey) && !["[", "]"].includes(event.key);
    if (!isChord && !event.metaKey && !event.isComposing && press(event)) event.preventDefault();
  });
});
