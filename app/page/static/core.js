// What the views share. They build elements and set their text: nothing from a file or a person is parsed as HTML.
window.chatts = (() => {
  const views = {};

  /** An element. `tag` may have classes, as in "p.note". A string among the children becomes a text node. */
  function el(tag, properties = {}, ...children) {
    const [name, ...classes] = tag.split(".");
    const made = Object.assign(document.createElement(name), properties);
    made.classList.add(...classes);
    made.append(...children.flat().filter((child) => child || child === ""));
    return made;
  }

  const button = (text, onclick, classes = "") => el(`button${classes}`, { type: "button", onclick }, text);
  const link = (text, href) => el("a.action", { href, download: "" }, text);

  function table(columns, rows) {
    const line = (tag, cells) => el("tr", {}, cells.map((cell) => el(tag, {}, cell)));
    const body = el("tbody", {}, rows.map((row) => line("td", row)));
    return el("div.table", {}, el("table", {}, el("thead", {}, line("th", columns)), body));
  }

  /** Gradio redraws its own element for each value, so a view lives beside it. */
  function mount(name, element, value, watch, send) {
    const root = el(`div.view.${name}`);
    element.after(root);
    const show = views[name](root, send);
    let shown;
    const update = () => {
      const text = JSON.stringify(value() || null);
      if (text !== shown && text !== "null") show(JSON.parse((shown = text)));
    };
    watch("value", update);
    update();
  }

  const plotly = new Promise((onload, onerror) =>
    document.head.append(el("script", { src: "plotly.min.js", onload, onerror })),
  );
  const isDark = () => document.body.classList.contains("dark");
  const CONFIG = { displayModeBar: false, doubleClick: false, showTips: false, showAxisRangeEntryBoxes: false };

  /** A figure from the server. After a zoom it is fetched again, so that a long series shows its detail. */
  function chart(onzoom = () => {}) {
    const node = el("div.chart");
    let url, zoom = null, latest = 0, listening = false;

    async function draw() {
      const own = ++latest;
      const address = new URL(url, document.baseURI);
      address.searchParams.set("dark", isDark());
      for (const end of zoom ?? []) address.searchParams.append("window", end);
      try {
        const [response] = await Promise.all([fetch(address), plotly]);
        if (!response.ok) throw new Error(response.statusText);
        const { data, layout } = await response.json();
        if (own !== latest) return;
        node.style.height = `${layout.height}px`;
        await Plotly.react(node, data, { ...layout, width: node.clientWidth || undefined }, CONFIG);
        node.classList.remove("lost");
      } catch {
        if (own === latest) node.classList.add("lost");
        return;
      }
      if (!listening) listen();
    }

    function listen() {
      listening = true;
      node.on("plotly_relayout", (change) => {
        const key = Object.keys(change).find((name) => /^xaxis\d*\.range\[0\]$/.test(name));
        if (key) zoomTo([change[key], change[key.replace("[0]", "[1]")]]);
      });
      node.on("plotly_doubleclick", () => zoomTo(null));
      new ResizeObserver(() => {
        const width = node.clientWidth;
        if (width && width !== node.layout.width) Plotly.relayout(node, { width });
      }).observe(node);
    }

    function zoomTo(ends) {
      onzoom((zoom = ends));
      draw();
    }

    node.redraw = draw;
    return { node, zoomTo, show: (address) => address !== url && ((url = address), zoomTo(null)) };
  }

  let dark = isDark();
  new MutationObserver(() => {
    if (dark !== (dark = isDark())) document.querySelectorAll(".view .chart").forEach((node) => node.redraw());
  }).observe(document.body, { attributeFilter: ["class"] });

  return { views, el, button, link, table, mount, chart };
})();
