"use strict";
// The address holds the whole state, so links, Back and Forward all go through show().
const form = document.getElementById("filters");
const controls = ["verdict", "kind", "format", "words"];
const kinds = [...form.elements.kind.options].map((option) => option.value).filter(Boolean);
const cases = [...document.querySelectorAll("[data-case]")].map((row) => ({
  row,
  text: `${row.dataset.words} ${(row.querySelector(":scope > summary") ?? row).textContent}`.toLowerCase(),
}));

const stateInAddress = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
const hasAny = (list, wanted) => !wanted || wanted.split(" ").some((word) => list.split(" ").includes(word));

function show() {
  const state = stateInAddress();
  // Someone who looks for a rule, a case or some words wants them whatever their verdict.
  state.verdict ??= state.rule || state.case || state.words ? "all" : "trouble";
  for (const name of controls) {
    if (form.elements[name].value !== (state[name] ?? "")) form.elements[name].value = state[name] ?? "";
  }
  const verdicts = { all: "", trouble: "fail known warn" }[state.verdict] ?? state.verdict;
  const words = (state.words ?? "").toLowerCase().split(/\s+/);
  let shown = 0;
  for (const { row, text } of cases) {
    row.hidden = !(
      hasAny(row.dataset.verdict, verdicts) &&
      ["kind", "format", "rule", "problem", "case"].every((key) => hasAny(row.dataset[key], state[key])) &&
      words.every((word) => (kinds.includes(word) ? hasAny(row.dataset.kind, word) : text.includes(word)))
    );
    if (state.case && !row.hidden) row.open = true;
    shown += !row.hidden;
  }
  const narrowed = state.rule ?? state.problem ?? state.case;
  form.elements.shown.value = `${shown} of ${cases.length} shown${narrowed ? `, for ${narrowed}` : ""}`;
  return state;
}

function arrive() {
  const state = show();
  const place = [...document.querySelectorAll("[data-at]")].find((element) => element.dataset.at === state.at);
  if (place) place.open = true;
  if (place || location.hash) (place ?? document.getElementById("cases")).scrollIntoView();
}

function filter({ target }) {
  const { at, case: _, ...state } = stateInAddress();
  const isStillTyping = target.name === "words" && "words" in state;
  state[target.name] = target.value;
  const address = new URLSearchParams(Object.entries(state).filter(([, value]) => value));
  history[isStillTyping ? "replaceState" : "pushState"](null, "", `#${address}`);
  show();
}
for (const name of controls) form.elements[name].addEventListener(name === "words" ? "input" : "change", filter);
form.addEventListener("submit", (event) => event.preventDefault());

for (const button of document.querySelectorAll("[data-copy]")) button.hidden = false;
document.addEventListener("click", async ({ target }) => {
  if (!target.matches("[data-copy]")) return;
  const code = target.previousElementSibling;
  getSelection().selectAllChildren(code);
  try {
    await navigator.clipboard.writeText(code.textContent);
    target.textContent = "Copied";
  } catch {
    target.textContent = "Selected: press Ctrl+C";
  }
});

form.hidden = false;
form.autocomplete = "off";
addEventListener("hashchange", arrive);
addEventListener("pageshow", show);
arrive();
