import { DEEPER } from "./words.js";

const { React, ReactDOM, ReactDOMClient, ReactRouterDOM } = window.__TENON_HOST__;
const { Link, Route, Routes } = ReactRouterDOM;
const h = React.createElement;

export default React.memo(function Routed({ user, theme }) {
  const host = `${typeof ReactDOM.createPortal} ${typeof ReactDOMClient.createRoot}`;
  return h(
    Routes,
    null,
    h(Route, { index: true, element: h(Link, { to: "inner" }, DEEPER) }),
    h(Route, { path: "inner", element: h("p", null, `Inner: ${user} ${theme} ${host}`) }),
  );
});
