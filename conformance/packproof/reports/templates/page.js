"use strict";
const form = document.getElementById("filters");
const boxes = [...form.querySelectorAll("[name=verdict]")];
const groups = [...document.querySelectorAll("[data-group]")].map((element) => ({
  element,
  cases: [...element.querySelectorAll("[data-case]")].map((row) => ({
    row,
    text: `${element.id} ${(row.querySelector(":scope > summary") ?? row).textContent}`.toLowerCase(),
  })),
}));

function filter() {
  const verdicts = boxes.filter((box) => box.checked).map((box) => box.value);
  const format = form.elements.format?.value;
  const words = form.elements.words.value.toLowerCase().split(/\s+/);
  let shown = 0;
  let total = 0;
  for (const { element, cases } of groups) {
    for (const { row, text } of cases) {
      row.hidden =
        !verdicts.includes(row.dataset.verdict) ||
        (Boolean(format) && row.dataset.format !== format) ||
        !words.every((word) => text.includes(word));
      shown += !row.hidden;
      total += 1;
    }
    element.hidden = cases.every(({ row }) => row.hidden);
  }
  form.elements.shown.value = `${shown} of ${total} shown`;
}

// A link to a requirement must not lead to something that the filters hide.
function reveal(id) {
  const group = document.getElementById(id);
  if (!group.hidden) return;
  form.reset();
  const worst = group.querySelector("[data-case]").dataset.verdict;
  boxes.find((box) => box.value === worst).checked = true;
  filter();
}

document.addEventListener("click", ({ target }) => {
  const link = target.closest("[data-reveal]");
  if (link) reveal(link.hash.slice(1));
  const button = target.closest("[aria-expanded]");
  if (button) button.setAttribute("aria-expanded", button.closest("tbody").classList.toggle("open"));
});
form.addEventListener("input", filter);
form.addEventListener("submit", (event) => event.preventDefault());
document.body.classList.add("scripted");
form.hidden = false;
filter();
