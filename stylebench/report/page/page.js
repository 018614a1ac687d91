// The address holds every choice. The controls write it, and the page is drawn from it.

const all = selector => [...document.querySelectorAll(selector)];
const find = selector => document.querySelector(selector);
const distinct = values => [...new Set(values)];
const EMPTY = {
  robustness: "No chosen method has been run under another protocol here.",
  paper: "The paper has no figure for the chosen methods on these tasks.",
};

function choose(changes) {
  const choices = new URLSearchParams(location.hash.slice(1));
  for (const [name, values] of Object.entries(changes)) {
    choices.delete(name);
    for (const value of values) choices.append(name, value);
  }
  history.replaceState(null, "", `#${choices}`);
  show();
}

// Fills the three lists, each with what the ones before it leave.
function chosenView(choices) {
  let views = DATA.views;
  if (!choices.has("suite")) {
    const fitting = (...names) => views.find(view => names.every(name => view[name] === (choices.get(name) ?? "")));
    choices.set("suite", (fitting("dataset", "criterion") ?? fitting("dataset") ?? views[0]).suite);
  }
  for (const name of ["suite", "dataset", "criterion"]) {
    const values = distinct(views.map(view => view[name])), list = find(`[name=${name}]`);
    list.replaceChildren(...values.map(value => new Option(value || "all", value)));
    list.value = values.includes(choices.get(name)) ? choices.get(name) : values[0];
    views = views.filter(view => view[name] === list.value);
  }
  return views[0];
}

function showMethods(view, ticked) {
  const held = rowsOf(view.tables.ranking ?? view.tables.imitation).map(row => row[0].name);
  find("#methods").replaceChildren(...DATA.methods.filter(({name}) => [...held, ...ticked].includes(name)).map(({name}) => {
    const box = element("input", {type: "checkbox", name: "algo", id: `algo ${name}`, value: name, checked: ticked.includes(name)});
    return element("label", {}, box, ` ${name}`);
  }));
}

function showCommands(view, names) {
  const commands = Map.groupBy(view.commands.filter(([name]) => !name || names.includes(name)), command => command[2]);
  const lines = [...commands].map(([rest, own]) => [rest, ...own.map(command => command[1])].join(" ").trim());
  find("#commands").textContent = lines.join("\n");
}

function show() {
  const choices = new URLSearchParams(location.hash.slice(1)), focused = document.activeElement.id;
  const view = chosenView(choices), ticked = choices.getAll("algo");
  const isShown = ({name, sees}) => (!ticked.length || ticked.includes(name)) && !(choices.has("raw") && sees.length);
  const narrowed = table => table && withRows(table, rows => rows.filter(row => isShown(row[0])));
  const whyNone = `None of the chosen methods has run here${choices.has("raw") ? " on raw observations alone" : ""}.`;
  showMethods(view, ticked);
  find("[name=raw]").checked = choices.has("raw");
  find("[name=metric]").value = choices.get("metric") === "normalized_return" ? "normalized_return" : "";
  find("#suite").textContent = DATA.suites[view.suite] ?? "";

  const tracks = {offline: view.tables.ranking, falling: view.tables.falls, imitation: view.tables.imitation};
  for (const section of all("[data-track]")) section.hidden = !tracks[section.dataset.track];
  find("#contents").replaceChildren(...all("section:not([hidden]) h2").map(heading => {
    heading.tabIndex = -1;
    return element("button", {onclick: () => { heading.scrollIntoView(); heading.focus(); }}, heading.textContent);
  }));
  for (const holder of all("[data-table]")) {
    const place = holder.dataset.table, key = `sort-${place}`;
    let table = narrowed(view.tables[place === "scores" ? find("[name=metric]").value || "alignment" : place]);
    if (!table?.sections.length) {
      holder.replaceChildren(element("p", {className: "empty"}, EMPTY[place] ?? whyNone));
      continue;
    }
    table = sorted(place === "ranking" ? withRanks(table) : table, choices.get(key));
    const look = {explained: ["ranking", "imitation"].includes(place), bars: place === "robustness"};
    holder.replaceChildren(...tableElements(table, choices.get(key), order => choose({[key]: [order]}), look));
  }

  const shown = narrowed(view.tables.ranking ?? view.tables.imitation);
  const whole = shown.sections.filter(({heading}) => !heading.match(/on only/i)).flatMap(section => section.rows);
  const canPlot = view.tables.ranking && whole.length;
  const whyEmpty = shown.sections.length ? "No chosen method covers all of these tasks. Choose a dataset or a criterion." : whyNone;
  find("#plot").replaceChildren(canPlot ? tradeoff(whole, find("#plot").clientWidth) : element("p", {className: "empty"}, whyEmpty));
  showCommands(view, rowsOf(shown).map(row => row[0].name));
  document.getElementById(focused)?.focus();  // it has been made anew
}

addEventListener("change", () => {
  const chosen = new URLSearchParams(all("form").flatMap(form => [...new FormData(form)]));
  const names = ["suite", "dataset", "criterion", "raw", "algo", "metric"];
  choose(Object.fromEntries(names.map(name => [name, chosen.getAll(name).filter(Boolean)])));
});
addEventListener("hashchange", show);
let drawnWidth = innerWidth;  // a phone's height changes as it scrolls
addEventListener("resize", () => drawnWidth !== (drawnWidth = innerWidth) && show());
find("#everything").onclick = () => save("tables.md", DATA.everything);
show();
