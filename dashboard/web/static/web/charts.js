// Draws each [data-figure] with Plotly, in the page's own colours and type.
const dark = matchMedia("(prefers-color-scheme: dark)");

function draw(element) {
  const style = getComputedStyle(element);
  const token = (name) => style.getPropertyValue(name).trim();
  const { data, layout } = JSON.parse(element.dataset.figure, (_, value) =>
    typeof value === "string" && /^var\(--[\w-]+\)$/.test(value) ? token(value.slice(4, -1)) : value,
  );
  const { tickvals, ticktext } = layout.xaxis ?? {};
  if (layout.meta === "commits" && ticktext && element.clientWidth < 100 * ticktext.length) {
    const isKept = (_, at) => at % 2 === 0; // Or the labels would run together.
    Object.assign(layout.xaxis, { tickvals: tickvals.filter(isKept), ticktext: ticktext.filter(isKept) });
  }
  const axis = {
    gridcolor: token("--grid"),
    linecolor: token("--line"),
    zerolinecolor: token("--line"),
    exponentformat: "power",
    automargin: true,
  };
  const template = {
    layout: {
      font: { family: style.fontFamily, size: 12, color: token("--quiet") },
      paper_bgcolor: "rgba(0,0,0,0)",
      plot_bgcolor: "rgba(0,0,0,0)",
      colorway: ["--head", "--series-2", "--series-3", "--series-4"].map(token),
      margin: { t: 28, r: 12, b: 36, l: 48 },
      legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", traceorder: "normal" },
      hoverlabel: { bgcolor: token("--card"), bordercolor: token("--line"), font: { color: token("--text") } },
      xaxis: axis,
      yaxis: axis,
    },
  };
  return Plotly.react(element, data, { ...layout, template }, { displayModeBar: false, responsive: true });
}

const drawn = new WeakMap();

function drawChanged() {
  for (const element of document.querySelectorAll("[data-figure]")) {
    if (drawn.get(element) === element.dataset.figure) continue;
    const drawing = draw(element);
    if (!drawn.has(element)) drawing.then(() => element.on("plotly_click", visit));
    drawn.set(element, element.dataset.figure);
  }
}

// A point whose customdata is an address of this site leads there.
function visit({ points: [{ customdata }] }) {
  if (/^\/[^/\\]/.test(customdata)) location.assign(customdata);
}

drawChanged();
document.addEventListener("refreshed", drawChanged);
dark.addEventListener("change", () => document.querySelectorAll("[data-figure]").forEach(draw));
