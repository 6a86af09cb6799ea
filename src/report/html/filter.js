const form = document.getElementById("filters");
const { text, outcome, severity, collapse, expand, shown, omitted } = form.elements;
const filters = [text, outcome, severity];
const cases = [...document.querySelectorAll(".case")];
const sections = [...document.querySelectorAll(".section")];

function removeMarks(item) {
  for (const mark of item.querySelectorAll("mark")) mark.replaceWith(...mark.childNodes);
  item.normalize();
}

function addMarks(item, pattern) {
  const walker = document.createTreeWalker(item, NodeFilter.SHOW_TEXT);
  const nodes = [];
  while (walker.nextNode()) nodes.push(walker.currentNode);
  for (const node of nodes) {
    // From the last, so that the earlier offsets stay right.
    for (const match of [...node.data.matchAll(pattern)].reverse()) {
      const range = new Range();
      range.setStart(node, match.index);
      range.setEnd(node, match.index + match[0].length);
      range.surroundContents(document.createElement("mark"));
    }
  }
}

function filter() {
  const wanted = text.value.trim();
  const pattern = new RegExp(wanted.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "giu");
  const fits = (chosen, actual) => chosen.value === "" || chosen.value === actual;
  let unsearched = 0;
  for (const item of cases) {
    removeMarks(item);
    const isChosen = fits(outcome, item.dataset.outcome) && fits(severity, item.dataset.severity);
    item.hidden = !isChosen || item.textContent.search(pattern) < 0;
    if (isChosen) unsearched += Number(item.dataset.omitted);
    if (wanted && !item.hidden) {
      addMarks(item, pattern);
      item.open ||= item.querySelector(":scope > :not(summary) mark") !== null;
    }
  }
  for (const section of sections) section.hidden = !section.querySelector(".case:not([hidden])");
  shown.value = `${cases.filter((item) => !item.hidden).length} of ${cases.length} cases`;
  omitted.hidden = !wanted || unsearched === 0;
  omitted.value = omitted.hidden
    ? ""
    : `Only the examples were searched. ${unsearched.toLocaleString("en")} more violations are not in this page, ` +
      "so a record that is not found may still have failed. To get them all, use --rejects or --violations.";
}

function writeAddress() {
  const address = new URL(location);
  address.search = new URLSearchParams(filters.filter((one) => one.value).map((one) => [one.name, one.value]));
  if (document.getElementById(address.hash.slice(1))?.hidden) address.hash = "";
  // A sandboxed frame has no address of its own.
  if (address.protocol !== "about:") history.replaceState(null, "", address);
}

function readAddress() {
  const query = new URLSearchParams(location.search);
  for (const one of filters) one.value = query.get(one.name) ?? "";
  filter();
  showTarget();
}

// A link to a case wins over a filter that hides it.
function showTarget() {
  const target = document.getElementById(location.hash.slice(1));
  if (!target) return;
  if (target.hidden) {
    form.reset();
    filter();
    writeAddress();
  }
  target.open = true;
  target.closest(".section").open = true;
  target.scrollIntoView();
}

function setOpen(isOpen) {
  for (const item of cases) item.open = isOpen;
  for (const section of sections) section.open = true;
}

form.addEventListener("input", () => {
  filter();
  writeAddress();
});
form.addEventListener("submit", (event) => event.preventDefault());
collapse.addEventListener("click", () => setOpen(false));
expand.addEventListener("click", () => setOpen(true));
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== text) {
    event.preventDefault();
    text.focus();
  }
});
addEventListener("pageshow", readAddress);
addEventListener("popstate", readAddress);
form.hidden = false;
readAddress();
