// The form under a forecast: its horizon, scenario and anchors.
window.chatts.forecastForm = (form, rerun) => {
  const { el, button } = window.chatts;
  const KINDS = { band: "between", level: "only then between", reach: "reaching", limit: "limited to", factor: "times", offset: "plus" };
  const edited = structuredClone(form);
  const anchors = el("div.anchors");
  const hint = el("p.muted");

  function field(title, tag, owner, key, placeholder = "") {
    const oninput = (event) => ((owner[key] = event.target.value), mark());
    return el(`label.${key}`, {}, el("span", {}, title), el(tag, { value: owner[key], placeholder, oninput }));
  }

  function choice(title, options, chosen, take) {
    const listed = options.map(([value, text]) => el("option", { value, selected: value === chosen }, text));
    const select = el("select", { ariaLabel: title, onchange: (event) => take(event.target.value) }, listed);
    return el("label.wide", {}, el("span", {}, title), select);
  }

  function seriesChoice(anchor) {
    const sets = new Set([[], anchor.series, ...form.names.map((name) => [name])].map((set) => JSON.stringify(set)));
    const options = [...sets].map((set) => [set, JSON.parse(set).join(", ") || "all"]);
    return choice("Series", options, JSON.stringify(anchor.series), (set) => (anchor.series = JSON.parse(set)));
  }

  function row(anchor) {
    const remove = button("×", () => {
      edited.anchors.splice(edited.anchors.indexOf(anchor), 1);
      made.remove();
    });
    remove.ariaLabel = "Remove the anchor";
    const made = el(
      `div.anchor${anchor.read ? ".read" : ""}`,
      {},
      form.names.length > 1 && seriesChoice(anchor),
      field("Steps", "input", anchor, "steps", "e.g. 3-5"),
      choice("Value", Object.entries(KINDS), anchor.kind, (kind) => (anchor.kind = kind)),
      field("Low", "input", anchor, "low"),
      field("High", "input", anchor, "high"),
      field("Confidence", "input", anchor, "confidence"),
      remove,
    );
    return made;
  }

  function add() {
    const series = form.names.length > 1 ? form.names.slice(0, 1) : [];
    edited.anchors.push({ series, kind: "band", steps: "", low: "", high: "", confidence: "1" });
    anchors.append(row(edited.anchors.at(-1)));
  }

  function mark() {
    const stale = edited.horizon.trim() !== form.horizon || edited.scenario.trim() !== form.scenario.trim();
    anchors.classList.toggle("stale", stale);
    hint.textContent =
      stale && edited.anchors.some((anchor) => anchor.read)
        ? "The faded anchors came from text, which will be read again."
        : "An anchor holds some steps to a range of values. Step 1 is the first future point.";
  }

  anchors.append(...edited.anchors.map(row));
  mark();
  return el(
    "details.plan",
    {},
    el("summary", {}, "Edit scenario and anchors"),
    el(
      "div.fields",
      {},
      field("Scenario", "textarea", edited, "scenario", "What is going to happen, in words"),
      field("Horizon", "input", edited, "horizon", "14, or two weeks"),
    ),
    anchors,
    hint,
    el("div.bar", {}, button("Add anchor", add, ".action"), button("Rerun", () => rerun(edited), ".action.primary")),
  );
};
