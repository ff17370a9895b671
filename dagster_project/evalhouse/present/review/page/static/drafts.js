// Keeps a run's unsaved answers in this tab, through a reveal, an undo, a reload or a failed save.
"use strict";

function draftKey(run) {
  return `${document.querySelector("h1").innerText} ${document.querySelector(".reviewer").innerText} ${run}`;
}

function keepDraft(form) {
  const fields = [...form.querySelectorAll(".criterion [name]")];
  const isChoice = (field) => ["radio", "checkbox"].includes(field.type);
  const answers = () => fields.map((field) => (isChoice(field) ? field.checked : field.value));
  const key = draftKey(form.elements.run.value);
  // A draft belongs to the questions and the answers that the page came with.
  const origin = JSON.stringify([[...form.querySelectorAll("legend")].map((each) => each.innerText), answers()]);
  const draft = JSON.parse(sessionStorage.getItem(key));
  if (draft?.origin === origin) {
    fields.forEach((field, n) => (field[isChoice(field) ? "checked" : "value"] = draft.answers[n]));
  }
  addEventListener("pagehide", () => {
    sessionStorage.setItem(key, JSON.stringify({ origin, answers: answers() }));
  });
}

document.addEventListener("DOMContentLoaded", () => {
  const saved = document.querySelector("[data-saved]");
  if (saved) sessionStorage.removeItem(draftKey(saved.dataset.saved));
  const form = document.getElementById("labels");
  if (form) keepDraft(form);
});
