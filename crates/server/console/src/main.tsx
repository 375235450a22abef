import { createRoot } from "react-dom/client";
import { BrowserRouter } from "react-router-dom";
import { App } from "./app/App";
import "./hosted/host";
import "./styles/theme.css";
import "./styles/base.css";
import "./styles/states.css";
import "./styles/parts.css";
import "./styles/shell.css";
import "./styles/chat.css";
import "./styles/text.css";
import "./styles/pages.css";

const root = document.getElementById("root");
if (root) {
  createRoot(root).render(
    <BrowserRouter>
      <App />
    </BrowserRouter>,
  );
}
