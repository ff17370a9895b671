// Shortcuts and copy buttons. Every page works without them.
const step = (selector, by) => {
  const all = [...document.querySelectorAll(selector)];
  const place = all.indexOf(document.activeElement);
  const next = all.at(place < 0 ? Math.min(by, 0) : (place + by) % all.length);
  next?.focus({ preventScroll: true });
  next?.scrollIntoView({ block: "center" });
};

const KEYS = {
  "/": () => document.querySelector("input[type=search]").focus(),
  j: () => step("[data-row]", 1),
  k: () => step("[data-row]", -1),
  f: () => step("[data-failure]", 1),
};

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") document.activeElement.blur();
  const isTyping = event.target.matches("input, select, textarea");
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey || !KEYS[event.key]) return;
  event.preventDefault();
  KEYS[event.key]();
});

for (const button of document.querySelectorAll("[data-copy]")) {
  button.hidden = false;
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(button.previousElementSibling.textContent);
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy"), 1500);
  });
}

// Blank fields would clutter the address that people share.
document.addEventListener("formdata", ({ formData }) => {
  const filled = [...formData].filter(([, value]) => value);
  for (const name of [...formData.keys()]) formData.delete(name);
  for (const pair of filled) formData.append(...pair);
});

const openTarget = () => document.querySelector("details:target")?.setAttribute("open", "");
addEventListener("hashchange", openTarget);
addEventListener("load", openTarget);

if (matchMedia("(max-width: 760px)").matches) {
  document.querySelector("[data-folds-on-phone]")?.removeAttribute("open");
}
