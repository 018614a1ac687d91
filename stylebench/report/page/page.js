const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const controls = all("form [name]");
const isOn = control => control.type === "checkbox" ? control.checked : control.value !== "";
const chosen = () => new URLSearchParams(controls.filter(isOn).map(control => [control.name, control.value]));

function readAddress() {
  const asked = new URLSearchParams(location.hash.slice(1));
  for (const control of controls) {
    const values = asked.getAll(control.name);
    if (control.type === "checkbox") control.checked = values.includes(control.value);
    else control.value = all("option", control).find(option => values.includes(option.value))?.value ?? "";
  }
  show();
}

function show() {
  const [dataset, criterion, metric] = all("select"), views = all("#ranking .view");
  if (!views.length) return;
  const is = (element, name) => element.dataset.dataset === dataset.value && element.dataset.criterion === name;
  for (const option of criterion.options) option.disabled = !views.some(view => is(view, option.value));
  if (criterion.selectedOptions[0].disabled) criterion.value = all("option:enabled", criterion)[0].value;

  const choices = chosen(), methods = choices.getAll("algo");
  for (const view of all(".view")) view.hidden = !is(view, criterion.value);
  for (const table of all("[data-metric]")) table.hidden = table.dataset.metric !== metric.value;
  for (const each of all("[data-algo]")) each.toggleAttribute("hidden", methods.length > 0 && !methods.includes(each.dataset.algo));
  for (const heading of all(".heading")) heading.hidden = !heading.nextElementSibling.querySelector("tr:not([hidden])");
  for (const panel of all(".panel")) {
    const fits = criterion.value ? panel.dataset.criterion === criterion.value : "summary" in panel.dataset;
    panel.hidden = !(fits && ["", panel.dataset.dataset].includes(dataset.value) && panel.querySelector("g:not([hidden])"));
  }
  document.getElementById("not-run").hidden = all(".panel:not([hidden])").length > 0;
  document.body.classList.toggle("with-paper", choices.has("paper"));

  const flags = [...choices].filter(([name]) => ["dataset", "criterion", "algo"].includes(name)).map(([name, value]) => `--${name}=${value}`);
  const quote = word => /^[\w=+:.,-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
  const words = ["stylebench", "leaderboard", "--shipped", "--table=ranking", "--format=latex", ...SETUP, ...flags];
  document.getElementById("command").textContent = words.map(quote).join(" ");
}

function sort(heading) {
  const isText = heading.classList.contains("text");
  const descending = heading.ariaSort ? heading.ariaSort === "ascending" : !isText;
  for (const other of heading.parentNode.cells) other.ariaSort = null;
  heading.ariaSort = descending ? "descending" : "ascending";
  const compare = (...rows) => {
    const [a, b] = rows.map(row => row.cells[heading.cellIndex]), sign = descending ? -1 : 1;
    if (isText) return sign * a.textContent.localeCompare(b.textContent, "en", {numeric: true});
    return isNaN(a.dataset.value) - isNaN(b.dataset.value) || sign * (a.dataset.value - b.dataset.value) || 0;
  };
  // Each section of a ranking is a body of its own, and stays apart.
  for (const body of heading.closest("table").tBodies) body.append(...[...body.rows].sort(compare));
}

function save(button) {
  const text = cell => cell.dataset.value ?? (cell.matches("td:not(.text)") ? "" :
    `"${cell.textContent.replace(/^[=+@-]/, "'$&").replaceAll('"', '""')}"`);  // a spreadsheet would run a formula
  const lines = all(":not(.heading) > tr:not([hidden])", button.previousElementSibling).map(row => [...row.cells].map(text).join(",") + "\n");
  const href = URL.createObjectURL(new Blob(lines, {type: "text/csv"}));
  Object.assign(document.createElement("a"), {href, download: `${button.dataset.name.toLowerCase()}.csv`}).click();
}

addEventListener("change", () => {
  show();
  history.replaceState(null, "", `#${chosen()}`);
});
addEventListener("click", ({target}) => {
  if (target.matches("thead button")) sort(target.parentNode);
  if (target.matches(".save")) save(target);
});
addEventListener("hashchange", readAddress);
readAddress();
