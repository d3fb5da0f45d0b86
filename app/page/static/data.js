// The model's state, the files, the plot, and what was read.
(({ views, el, button, table, chart }) => {
  views.status = (root) => (status) => root.replaceChildren(el(`span.${status.state}`, { role: "status" }, status.text));

  views.files = (root, send) => {
    // Gradio would refuse a file that is too large too, but in a message that renders its name.
    function weigh(event) {
      const bytes = Math.max(0, ...Array.from(event.dataTransfer?.files ?? event.target.files ?? [], (file) => file.size));
      if (bytes <= window.gradio_config.max_file_size) return;
      event.preventDefault();
      event.stopImmediatePropagation();
      send({ do: "weigh", bytes });
    }
    for (const kind of ["drop", "change"]) document.addEventListener(kind, weigh, true);
    return (shelf) => showFiles(root, send, shelf);
  };

  function showFiles(root, send, shelf) {
    const chip = (file, order) => {
      const remove = Object.assign(button("×", () => send(order)), { ariaLabel: `Remove ${file.name}` });
      return el(`span.file${file.failed ? ".failed" : ""}`, {}, el("b", {}, file.name), file.detail, remove);
    };
    const chips = el(
      "div.chips",
      {},
      shelf.files.map((file) => chip(file, { do: "remove", name: file.name })),
      shelf.documents && chip(shelf.documents, { do: "detach" }),
      shelf.examples.length > 0 && el("span.muted", {}, "Try an example:"),
      shelf.examples.map(({ name, title }) => button(title, () => send({ do: "example", name }), ".pill")),
    );
    root.replaceChildren(chips, ...shelf.problems.map((text) => el("p.problem", { role: "alert" }, text)));
    root.classList.toggle("bare", shelf.files.every((file) => file.failed));
  }

  // A file dropped anywhere is data. The browser would otherwise open it in the page's place.
  const carriesFiles = (event) => event.dataTransfer?.types.includes("Files");
  document.addEventListener("dragover", (event) => carriesFiles(event) && event.preventDefault());
  document.addEventListener("drop", (event) => {
    if (!carriesFiles(event) || event.defaultPrevented) return;
    event.preventDefault();
    const input = document.querySelector("#uploads input[type=file]");
    if (input) Object.assign(input, { files: event.dataTransfer.files }).dispatchEvent(new Event("change", { bubbles: true }));
  });

  /** The ends of a zoom as a range: whole positions, or times no finer than the zoom warrants. */
  function rangeOf([start, end]) {
    if (typeof start === "number") return [Math.max(0, Math.ceil(start)), Math.max(0, Math.floor(end))].map(String);
    const seconds = (Date.parse(end.replace(" ", "T")) - Date.parse(start.replace(" ", "T"))) / 1000;
    const length = seconds > 60 * 86400 ? 10 : seconds > 3 * 3600 ? 16 : seconds > 120 ? 19 : 23;
    return [start.slice(0, length), end.slice(0, length)];
  }

  views.plot = (root, send) => {
    let zoom = null, plot = {};
    const bar = el("div.bar");
    const cut = ([start, end]) => send({ do: "range", start, end });
    const drawn = chart((ends) => ((zoom = ends), showBar()));

    function showBar() {
      const hint = plot.question ? `Evidence for: ${plot.question}` : `Drag to zoom. ${plot.more}`;
      const actions = zoom
        ? [button("Ask about this range", () => cut(rangeOf(zoom)), ".action"), button("Reset zoom", () => drawn.zoomTo(null), ".action")]
        : plot.cut ? [button("Whole range", () => cut(["", ""]), ".action")] : [];
      bar.replaceChildren(el("span.muted", {}, hint), ...actions);
    }

    return (value) => {
      plot = value;
      if (!plot.url) return root.replaceChildren();
      if (!root.firstChild) root.append(el("div.card", {}, bar, drawn.node));
      drawn.show(plot.url);
      showBar();
    };
  };

  views.reading = (root) => ({ columns, rows, notices }) => {
    const notes = notices.length > 0 && el("ul.notices", {}, notices.map((text) => el("li", {}, text)));
    const card = el("div.card", {}, el("h2", {}, "What was read"), table(columns, rows), notes);
    root.replaceChildren(...(rows.length ? [card] : []));
  };
})(window.chatts);
