// The page: its controls say what is asked, and each frame runs the body for as long as the frame took.
import {Body} from "./body.js";
import {drawBody, drawSignal} from "./draw.js";
import {loadPolicy, rangePrompt} from "./policy.js";

const SHOWN_SECONDS = 5, LONGEST_FRAME = 0.1, SLIDER_STEPS = 100, NARROWEST = 9;
const find = selector => document.querySelector(selector);
const copyOf = selector => find(selector).content.firstElementChild.cloneNode(true);
const spaced = name => name.replaceAll("_", " ");
const catalogue = await (await fetch("catalogue.json")).json();

let entry, policy, body;  // of the chosen policy
let prompt, ranges, charts;  // of what is asked
let history = [], owed = 0, lastFrame = 0, busy = 0, simulated = 0;

async function choosePolicy() {
  const chosen = catalogue.policies[find("#policy").selectedIndex];
  const loaded = await loadPolicy(chosen.file);
  if (chosen.name !== find("#policy").value) return;  // another was chosen meanwhile
  if (chosen.body !== entry?.body) {
    body?.close();
    body = new Body(catalogue.bodies[chosen.body]);
    history = [];
  }
  [entry, policy] = [chosen, loaded];
  find("#labels").hidden = "ranges" in entry;
  find("#ranges").replaceChildren(...(entry.ranges?.signals ?? []).map(rangeControl));
  const criterion = find("#criterion").value;
  find("#criterion").replaceChildren(...entry.criteria.map(({name}) => new Option(spaced(name), name, false, name === criterion)));
  chooseCriterion();
}

function chooseCriterion() {
  const {labels} = entry.criteria[find("#criterion").selectedIndex];
  find("#label").replaceChildren(...labels.map(({name}, index) => {
    const label = copyOf("#label-control");
    Object.assign(label.firstElementChild, {value: index, checked: index === 1});
    label.append(name);
    return label;
  }));
  ask();
}

function rangeControl(signal, index) {
  const control = copyOf("#range-control"), [asked, low, high] = control.querySelectorAll("input");
  control.dataset.name = signal.name;
  asked.checked = index === 0;
  asked.after(` ${spaced(signal.name)}`);
  low.ariaLabel = `lowest ${spaced(signal.name)}`;
  high.ariaLabel = `highest ${spaced(signal.name)}`;
  // One end pushes the other along, so that a range can be dragged.
  low.oninput = () => {
    high.value = Math.max(high.value, +low.value + NARROWEST);
    low.value = Math.min(low.value, high.value - NARROWEST);
    asked.checked = true;
  };
  high.oninput = () => {
    low.value = Math.min(low.value, high.value - NARROWEST);
    high.value = Math.max(high.value, +low.value + NARROWEST);
    asked.checked = true;
  };
  return control;
}

function askedRanges() {
  const found = {};
  for (const {name, low, high} of entry.ranges.signals) {
    const control = find(`#ranges [data-name="${name}"]`), [asked, ...sliders] = control.querySelectorAll("input");
    const valueOf = ({valueAsNumber: step}) => ({0: -Infinity, [SLIDER_STEPS]: Infinity})[step] ?? low + (high - low) * step / SLIDER_STEPS;
    if (asked.checked) found[name] = sliders.map(valueOf);
    for (const slider of sliders) slider.ariaValueText = inWords([valueOf(slider)]);
    control.querySelector("output").value = asked.checked ? `${inWords(found[name])} ${catalogue.units[name] ?? "m"}` : "free";
  }
  return found;
}

function inWords(ends) {
  const [low, high] = ends, figures = ends.filter(isFinite).map(end => end.toFixed(2)).join(" to ");
  return figures ? `${low === -Infinity ? "under " : high === Infinity ? "over " : ""}${figures}` : "any";
}

function ask() {
  if (entry.ranges) {
    ranges = askedRanges();
    // It never practised with nothing asked, so that is any speed.
    prompt = rangePrompt(entry.ranges, Object.keys(ranges).length ? ranges : {speed: [-Infinity, Infinity]});
  } else {
    const criterion = entry.criteria[find("#criterion").selectedIndex], label = criterion.labels[find("#label :checked").value];
    ranges = {[criterion.name]: [label.low ?? -Infinity, label.high ?? Infinity]};
    prompt = label.prompt;
  }
  charts = Object.keys(ranges).map(name => ({name, figure: copyOf("#chart")}));
  find("#charts").replaceChildren(...charts.map(({figure}) => figure));
}

function reset() {
  body.reset();
  history = [];
}

function run(seconds) {
  const started = performance.now(), {timestep} = body.card;
  for (owed += seconds; owed >= timestep; owed -= timestep) {
    const signals = body.advance(observation => policy(observation, prompt));
    simulated += timestep;
    if (signals) history.push(signals);
    if (signals && body.fallen) {
      find("#status").textContent = "It fell, and starts again.";
      reset();
    }
  }
  busy += (performance.now() - started) / 1000;
}

function show() {
  const steps = Math.round(SHOWN_SECONDS / body.card.timestep / body.card.frameSkip);
  history = history.slice(-steps);
  drawBody(find("#world"), body);
  for (const {name, figure} of charts) {
    const values = history.map(signals => signals[name]), [low, high] = ranges[name];
    const share = 100 * values.filter(value => low <= value && value < high).length / (values.length || 1);
    drawSignal(figure.querySelector("canvas"), values, steps, ranges[name], body.card.spans[name]);
    figure.querySelector("figcaption").textContent =
      `${spaced(name)}, asked ${inWords(ranges[name])} ${catalogue.units[name] ?? "m"}: held for ${share.toFixed(0)}% of the last ${SHOWN_SECONDS} s`;
  }
  if (simulated > 1) find("#speed").textContent = `Here they can run ${(simulated / busy).toFixed(0)} times faster than real time.`;
}

function frame(now) {
  if (!find("#pause").checked) run(Math.min((now - lastFrame) / 1000, LONGEST_FRAME));
  lastFrame = now;
  show();
  requestAnimationFrame(frame);
}

find("#policy").append(...catalogue.policies.map(({name}) => new Option(name)));
find("#pause").checked = matchMedia("(prefers-reduced-motion)").matches;
await choosePolicy();
find("#policy").onchange = choosePolicy;
find("#criterion").onchange = chooseCriterion;
find("#label").oninput = find("#ranges").oninput = ask;
find("#reset").onclick = reset;
for (const button of document.querySelectorAll("[data-push]")) {
  button.onclick = () => body.push(JSON.parse(button.dataset.push).map((way, i) => way * body.card.push[i]));
}
find("#status").textContent = "";
requestAnimationFrame(frame);
