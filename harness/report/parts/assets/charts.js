for (const chart of document.querySelectorAll(".chart")) {
  const specification = JSON.parse(chart.firstElementChild.textContent);
  const figure = chart.closest("figure");
  vegaEmbed(chart, specification, { renderer: "svg", actions: false }).then(({ view }) => {
    const names = (specification.params ?? []).map(({ name }) => name);
    const set = (name, value) => names.includes(name) && view.signal(name, value).runAsync();
    const menu = figure.querySelector("select");
    menu?.addEventListener("change", () => set("choice", menu.value));
    for (const slider of figure.querySelectorAll(".slider input")) {
      slider.addEventListener("input", () => {
        slider.previousElementSibling.value = JSON.parse(slider.dataset.shown)[slider.value];
        set(slider.name, JSON.parse(slider.dataset.values)[slider.value]);
      });
    }
  });
}
