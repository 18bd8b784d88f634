const { bands, profiles, code } = JSON.parse(document.querySelector("#advice").textContent);
const form = document.querySelector("#limits");
const MOST_ROWS = 1_000_000;

const count = (number) => number.toLocaleString("en");

function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function obstacles(model) {
  const limit = (name) => (form[name].value === "" ? Infinity : form[name].valueAsNumber);
  return [
    model.latency * 1000 > limit("latency") && "latency",
    model.training > limit("training") && "training",
    form.readable.checked && !model.isReadable && "readability",
  ].filter(Boolean);
}

function advice(best, band) {
  const where = `on tables like yours, at about ${count(band)} rows`;
  if (!best) return `No measured model meets these limits ${where}.`;
  const kind = best.isEnsemble ? "an ensemble" : "a single model";
  return `Start with ${best.name}, ${kind}. It did best within your limits ${where}. One prediction took ${best.cells[1]}.`;
}

function caveats(rows, band) {
  return [
    (rows < bands[0] || rows > MOST_ROWS) &&
      `${count(rows)} rows lies outside what was measured, which is ${count(bands[0])} to ${count(MOST_ROWS)}. The ranking and the times may not carry over.`,
    rows > 1.5 * band && form.training.value !== "" &&
      `Training was timed on about ${count(band)} rows, and will take longer on yours.`,
  ].filter(Boolean);
}

function listing(best, band) {
  const block = element("pre", "", "listing");
  block.tabIndex = 0;
  block.append(element("code", code[[band, Number(form.target_kind.value > 0), best.name]]));
  return block;
}

function rankingRow(model, best) {
  const row = element("tr", "", model === best ? "chosen" : obstacles(model).length ? "ruled-out" : "");
  const numbers = model.cells.map((cell) => element("td", cell, "number"));
  row.append(element("td", model.name), element("td", obstacles(model).join(", ")), ...numbers);
  return row;
}

function choose() {
  const rows = form.rows.valueAsNumber;
  const [choice, ranking] = ["#choice", "#ranking tbody"].map((name) => document.querySelector(name));
  if (!(rows >= 1)) {
    ranking.replaceChildren();
    return choice.replaceChildren(element("p", "Enter the number of training rows.", "caveat"));
  }
  const distance = (band) => Math.abs(Math.log(band / rows));
  const band = bands.reduce((nearest, other) => (distance(other) < distance(nearest) ? other : nearest));
  const { models, datasets } = profiles[[band, form.target_kind.value, form.columns.value]];
  const best = models.find((model) => !obstacles(model).length);
  choice.replaceChildren(
    element("p", advice(best, band), "advice"),
    ...caveats(rows, band).map((text) => element("p", text, "caveat")),
    ...(best ? [listing(best, band)] : []),
    element("p", `Evidence from ${datasets.join(", ")}.`, "source"),
  );
  ranking.replaceChildren(...models.map((model) => rankingRow(model, best)));
}

form.addEventListener("input", choose);
form.addEventListener("submit", (event) => event.preventDefault());
choose();
