// The conversation. A turn's element is built once and then kept, so that its chart and form outlive the streaming.
(({ views, el, button, link, table, chart, forecastForm }) => {
  const EMPTY = {
    true: ["Ask about your data", "Each answer's evidence is marked on the plot."],
    false: ["Drop a file to begin", "Or describe a series, and it is generated for you."],
  };

  function turnView(first, url, send) {
    if (first.state === "note") return { node: el("p.note", {}, first.text), show() {} };
    const text = el("p.text");
    const state = el("p");
    const reply = el("div.reply", {}, text, state);
    const mark = button("", () => send({ do: "mark", turn: first.id }), ".action.mark");
    let finished = false;

    function finish(turn) {
      finished = true;
      const bar = el("div.bar", {}, turn.kind && link("Download CSV", `${url}/${turn.id}/csv`), mark);
      if (turn.kind) {
        const drawn = chart();
        reply.append(drawn.node);
        reply.classList.add("wide");
        drawn.show(`${url}/${turn.id}/chart`);
      }
      reply.append(...turn.notices.map((notice) => el("p.muted", {}, notice)), bar);
      if (turn.facts.length) {
        const count = turn.count > turn.facts.length ? `${turn.facts.length} of ${turn.count}` : turn.count;
        const facts = table(["Series", "Measure", "Over", "Value"], turn.facts);
        bar.append(el("details.facts", {}, el("summary", {}, `Evidence (${count})`), facts));
      }
      if (turn.form) bar.append(forecastForm(turn.form, (form) => send({ do: "rerun", turn: turn.id, form })));
    }

    function show(turn, loading) {
      if (text.textContent !== turn.text) text.textContent = turn.text;
      const waiting = turn.text ? "" : loading ? "Waiting for the model to load" : "Working";
      state.textContent = { running: waiting, stopped: "Stopped.", failed: turn.problem, done: "" }[turn.state];
      state.className = { running: "muted working", failed: "problem" }[turn.state] ?? "muted";
      reply.dataset.state = turn.state;
      if (turn.state === "done" && !finished) finish(turn);
      mark.hidden = !turn.markable;
      mark.textContent = turn.marked ? "Marked on the plot" : "Mark on the plot";
      mark.ariaPressed = Boolean(turn.marked);
    }

    return { node: el("div.turn", {}, el("p.asked", {}, first.question), reply), show };
  }

  views.conversation = (root, send) => {
    const shown = new Map();
    const [bar, empty, list, suggested] = ["bar", "empty", "turns", "chips"].map((name) => el(`div.${name}`));
    const scroller = el("div.scroller", { role: "log" }, empty, list);
    root.append(bar, scroller, suggested);

    // It follows the conversation's end until the reader scrolls up.
    let following = true, top = 0;
    scroller.onscroll = () => {
      const atEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 8;
      following = atEnd || (following && scroller.scrollTop >= top);
      top = scroller.scrollTop;
    };
    const follower = new ResizeObserver(() => following && (scroller.scrollTop = scroller.scrollHeight));
    [list, scroller].forEach((node) => follower.observe(node));

    let barState;
    function showBar({ turns, retry, url }) {
      if (barState === (barState = `${turns.length > 0} ${retry}`)) return;
      const actions = [
        Object.assign(button("Retry", () => send({ do: "retry" }), ".action"), { disabled: !retry }),
        link("Export", `${url}/conversation.html`),
        link("JSON", `${url}/conversation.json`),
        button("New chat", () => send({ do: "clear" }), ".action"),
      ];
      bar.replaceChildren(el("h2", {}, "Conversation"), ...(turns.length ? actions : []));
    }

    return (talk) => {
      for (const [id, view] of shown) {
        if (talk.turns.some((turn) => turn.id === id)) continue;
        view.node.remove();
        shown.delete(id);
      }
      for (const turn of talk.turns) {
        if (!shown.has(turn.id)) {
          shown.set(turn.id, turnView(turn, talk.url, send));
          list.append(shown.get(turn.id).node);
          following = true;
        }
        shown.get(turn.id).show(turn, talk.loading);
      }
      const [title, words] = EMPTY[talk.data];
      empty.replaceChildren(...(talk.turns.length ? [] : [el("h3", {}, title), el("p.muted", {}, words)]));
      const asking = (question) => button(question, () => send({ do: "ask", question }), ".pill");
      suggested.replaceChildren(...talk.suggestions.map(asking));
      root.classList.toggle("busy", talk.busy);
      showBar(talk);
    };
  };
})(window.chatts);
