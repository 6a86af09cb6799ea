const form = document.getElementById("filters");
const { text, outcome, severity, shown } = form.elements;
const cases = [...document.querySelectorAll(".case")];

function filter() {
  const wanted = text.value.trim().toLowerCase();
  const fits = (chosen, actual) => chosen.value === "" || chosen.value === actual;
  for (const item of cases) {
    const isChosen = fits(outcome, item.dataset.outcome) && fits(severity, item.dataset.severity);
    item.hidden = !isChosen || !item.textContent.toLowerCase().includes(wanted);
  }
  for (const section of document.querySelectorAll("section")) {
    section.hidden = !section.querySelector(".case:not([hidden])");
  }
  shown.value = `${cases.filter((item) => !item.hidden).length} of ${cases.length} cases`;
}

form.addEventListener("input", filter);
form.addEventListener("submit", (event) => event.preventDefault());
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== text) {
    event.preventDefault();
    text.focus();
  }
});
form.hidden = false;
filter();
