// A module page: a React component, with the console's own React and styles. It needs no build.
/* global window */

const { createElement: h, useEffect, useState } = window.__TENON_HOST__.React;

const WORDS = {
  en: { title: "New task", add: "Add", empty: "No tasks yet. Add one, or ask the agent to." },
  zh: { title: "新任务", add: "添加", empty: "还没有任务。可以手动添加，也可以让智能体添加。" },
};

export default function Tasks({ api, subscribe, language }) {
  const words = WORDS[language] ?? WORDS.en;
  const [tasks, setTasks] = useState([]);
  const [title, setTitle] = useState("");
  const [error, setError] = useState("");

  // The snapshot and each message are the whole list.
  useEffect(
    () => subscribe("tasks", (event) => (event.type === "error" ? setError(event.message) : setTasks(event.data))),
    [subscribe],
  );

  function report(request) {
    setError("");
    request.catch((refusal) => setError(refusal.message));
  }

  function add(event) {
    event.preventDefault();
    report(api("POST", "/tasks", { title }).then(() => setTitle("")));
  }

  const row = (task) =>
    h(
      "label",
      { key: task.id, className: "row" },
      h("input", {
        type: "checkbox",
        checked: task.done,
        onChange: () => report(api("POST", `/tasks/${task.id}/toggle`)),
      }),
      h(task.done ? "s" : "span", { className: "grow" }, task.title),
      h("span", { className: "badge plain" }, task.by),
    );

  return [
    h(
      "form",
      { key: "form", className: "row", onSubmit: add },
      h("input", {
        className: "grow",
        "aria-label": words.title,
        placeholder: words.title,
        value: title,
        onChange: (event) => setTitle(event.target.value),
      }),
      h("button", { className: "primary" }, words.add),
    ),
    error && h("p", { key: "error", className: "notice bad", role: "alert" }, error),
    h(
      "div",
      { key: "list", className: "card" },
      tasks.length ? tasks.map(row) : h("p", { className: "muted" }, words.empty),
    ),
  ];
}
