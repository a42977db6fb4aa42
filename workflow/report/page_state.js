// What the page shows is a function of its address alone: #tests&dataset=adult&versus=base.
// A key without a value is the section to scroll to. Controls and links only change the address.

const state = () => new URLSearchParams(location.hash.slice(1));
const control = (name) => document.querySelector(`select[name=${name}]`);
const SECTIONS = [...document.querySelectorAll("section, #card")].map(({ id }) => id);
const LINKS = [...document.querySelectorAll("a[href^='#']")].map((link) => [link, new URLSearchParams(link.hash.slice(1))]);

// The address after some changes. A section stays in it only until the next change.
function address(changes) {
  const next = state();
  for (const key of [...SECTIONS, ...changes.keys()]) next.delete(key);
  return `#${[changes, next].join("&").replace(/=(?=&|$)|&$/g, "")}`;
}

// Give a picker the address's value if it offers that, or else its default. `options` replaces its own.
function choose(name, options, preferred) {
  const select = control(name);
  if (options) {
    const same = JSON.stringify([...select.options].map(({ value, text }) => [value, text])) === JSON.stringify(options);
    if (!same) select.replaceChildren(...options.map(([value, text]) => new Option(text, value)));
  }
  const offered = [...select.options];
  const first = offered.find((option) => option.defaultSelected) ?? offered[0];
  const values = offered.map(({ value }) => value);
  select.value = [state().get(name), preferred, first.value].find((value) => values.includes(value));
  return select.value;
}

function show() {
  const dataset = choose("dataset");
  choose("part");
  const index = control("part").selectedIndex;
  const view = { dataset, index, ...PARTS[index] };
  for (const node of document.querySelectorAll("[data-dataset], [data-model], [data-sized-by]")) {
    const agrees = ["dataset", "model", "sizedBy"].every((key) => (node.dataset[key] ?? view[key]) === view[key]);
    node.classList.toggle("other", !agrees);
  }
  for (const box of document.querySelectorAll("input[type=checkbox]")) {
    box.checked = box.defaultChecked !== state().has("toggle", box.value);
  }
  for (const [link, changes] of LINKS) link.href = address(changes);
  glance(".glance:not(.other)");
  explore(view);
  compare(view);
}

function scrollToSection() {
  const section = SECTIONS.find((id) => state().has(id));
  if (!section) return;
  const target = Object.assign(document.getElementById(section), { tabIndex: -1 });
  target.scrollIntoView();
  target.focus({ preventScroll: true });
}

document.addEventListener("change", ({ target }) => {
  const changes = new URLSearchParams([[target.name, target.value]]);
  if (target.type === "checkbox") {
    changes.set("toggle", "");
    for (const box of document.querySelectorAll("input[type=checkbox]")) {
      if (box.checked !== box.defaultChecked) changes.append("toggle", box.value);
    }
    if (changes.getAll("toggle").length > 1) changes.delete("toggle", "");
  }
  remember();
  keepingPlace(target, () => {
    history.pushState(null, "", address(changes));
    show();
  });
});

// Cases differ in height, so what lies above the reader's place can grow or shrink.
function keepingPlace(target, change) {
  const sections = [...document.querySelectorAll("section")];
  const anchor = target.closest("nav") ? sections.findLast((node) => node.getBoundingClientRect().top < innerHeight / 2) : target;
  const before = anchor?.getBoundingClientRect().top;
  change();
  if (anchor) scrollBy(0, anchor.getBoundingClientRect().top - before);
  remember();
}

for (const [link] of LINKS) {
  link.addEventListener("click", (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    remember();
    history.pushState(null, "", link.href);
    show();
    scrollToSection();
    remember();
  });
}

// The browser would restore its place before the other cases are hidden, and so land elsewhere.
// Each entry of the history keeps the place itself, with the closed parts that the reader opened.
const DETAILS = [...document.querySelectorAll("details")];
history.scrollRestoration = "manual";

function remember() {
  clearTimeout(remember.timer);
  history.replaceState({ top: scrollY, open: DETAILS.map(({ open }) => open) }, "");
}

function arrive() {
  clearTimeout(remember.timer);
  show();
  if (!history.state) return scrollToSection();
  DETAILS.forEach((node, at) => (node.open = Boolean(history.state.open[at])));
  scrollTo(0, history.state.top);
}

function rememberSoon() {
  clearTimeout(remember.timer);
  remember.timer = setTimeout(remember, 100);
}

addEventListener("scroll", rememberSoon);
document.addEventListener("toggle", rememberSoon, true);
addEventListener("beforeunload", remember);
addEventListener("popstate", arrive);
arrive();
