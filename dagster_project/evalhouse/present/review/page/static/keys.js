// The keyboard. The forms work without this file.
"use strict";

const SAME_AS = { y: "1", n: "0" }; // on a question of yes or no
const SCROLLS = { ArrowDown: 40, ArrowUp: -40 };
let criteria = [];
let active = null; // takes the next score
let detailed = null; // takes a severity, a step and a note: the one just scored, else `active`
let failure = -1;

function highlight(forScore, forDetails = forScore) {
  [active, detailed] = [forScore, forDetails];
  for (const each of criteria) {
    each.classList.toggle("active", each === active);
    each.classList.toggle("detailed", each === detailed);
  }
  showMeantStep();
}

function activate(forScore, forDetails = forScore) {
  document.activeElement.blur();
  forScore.querySelector("[type=number]")?.focus();
  highlight(forScore, forDetails);
  active.scrollIntoView({ block: "nearest" });
}

function neighbour(by) {
  return criteria[criteria.indexOf(active) + by] ?? active;
}

function startNote() {
  const [forScore, forDetails] = [active, detailed];
  detailed.querySelector(".note").focus();
  highlight(forScore, forDetails);
}

function showNextFailure() {
  const failed = document.querySelectorAll(".step.failed");
  failure = (failure + 1) % (failed.length || 1);
  failed[failure]?.scrollIntoView();
}

function showMeantStep() {
  document.querySelector(".step.meant")?.classList.remove("meant");
  const { number } = detailed.querySelector(".meant").selectedOptions[0].dataset;
  const step = document.querySelector(`[data-step="${number}"]`);
  step?.classList.add("meant");
  return step;
}

function cycle(select, by) {
  select.selectedIndex = (select.selectedIndex + by + select.length) % select.length;
}

function chooseStep(by) {
  cycle(detailed.querySelector(".meant"), by);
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
  activate(neighbour(1), active);
  return true;
}

const ACTIONS = {
  j: () => activate(neighbour(1)),
  k: () => activate(neighbour(-1)),
  s: () => cycle(detailed.querySelector(".severity"), 1),
  "]": () => chooseStep(1),
  "[": () => chooseStep(-1),
  c: startNote,
  f: showNextFailure,
};

// Says whether the key was used.
function press({ key, target, repeat }) {
  if (target.matches(".note")) {
    if (key !== "Escape" && key !== "Enter") return false;
    activate(active, detailed);
    return true;
  }
  if (Object.hasOwn(SCROLLS, key) && target.matches("input")) {
    scrollBy(0, SCROLLS[key]); // the browser would change the score
    return true;
  }
  if (key === "Enter" && target.matches("a, button")) return false;
  if (key === "Enter" && target.matches("[type=number]") && active !== criteria.at(-1)) {
    activate(neighbour(1), active);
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
  highlight(criteria.find((each) => !isAnswered(each)) ?? criteria[0]);
  active.querySelector("[type=number]")?.focus({ preventScroll: true });
  form.addEventListener("focusin", ({ target }) => {
    if (target.closest(".criterion")) highlight(target.closest(".criterion"));
  });
  form.addEventListener("input", ({ target }) => {
    const criterion = target.closest(".criterion");
    if (target.type === "checkbox") criterion.querySelector("[type=number]").value = "";
    if (target.type === "number") criterion.querySelector("[type=checkbox]").checked = false;
    criterion.classList.remove("missing");
    highlight(target.type === "number" ? criterion : active, criterion);
  });
  form.addEventListener("submit", (event) => {
    const missing = criteria.filter((each) => !isAnswered(each));
    if (missing.length === 0) return;
    event.preventDefault();
    for (const each of missing) each.classList.add("missing");
    document.getElementById("status").textContent = "Not saved: every criterion needs an answer.";
    activate(missing[0]);
  });
  document.querySelector(".failures")?.addEventListener("click", (event) => {
    event.preventDefault();
    event.currentTarget.blur(); // or Enter would follow the link, and not save
    showNextFailure();
  });
  for (const step of document.querySelectorAll("[data-step]")) {
    step.querySelector(".heading").addEventListener("click", () => {
      detailed.querySelector(`[data-number="${step.dataset.step}"]`).selected = true;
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
