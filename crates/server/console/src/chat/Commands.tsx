// Completes the name of an extension's command.

import { useId, useState, type KeyboardEvent } from "react";
import { useQuery } from "../api/query";
import type { CommandInfo } from "../api/types";
import { useText } from "../i18n";
import { visible } from "../ui/Code";

/** Gives the list to show, the attributes of the text field, and a handler that says whether it took a key. */
export function useCommands(text: string, setText: (text: string) => void) {
  const { t } = useText();
  const id = useId();
  const typed = /^\/(\S*)$/.exec(text)?.[1]?.toLowerCase();
  const all = useQuery<CommandInfo[]>(typed === undefined ? null : "/api/commands", "agent").data ?? [];
  // What the user did to the list holds until the text changes.
  const [moved, setMoved] = useState<{ text: string; index: number | "closed" }>();
  const index = moved?.text === text ? moved.index : 0;
  const place = ({ name }: CommandInfo) => name.toLowerCase().indexOf(typed ?? "");
  const found = all
    .filter((command) => index !== "closed" && place(command) >= 0)
    .sort((a, b) => place(a) - place(b) || a.name.localeCompare(b.name));
  const complete = ({ name }: CommandInfo) => setText(`/${name} `);

  function takesKey({ key, shiftKey }: KeyboardEvent) {
    const chosen = index === "closed" ? undefined : found[index];
    if (index === "closed" || !chosen || shiftKey) return false;
    if (key === "Escape") setMoved({ text, index: "closed" });
    else if (key === "ArrowDown") setMoved({ text, index: (index + 1) % found.length });
    else if (key === "ArrowUp") setMoved({ text, index: (index + found.length - 1) % found.length });
    else if (key === "Tab" || (key === "Enter" && text !== `/${chosen.name}`)) complete(chosen);
    else return false;
    return true;
  }

  const list = found.length > 0 && (
    <ul id={id} className="commands" role="listbox" aria-label={t("ext.commands")}>
      {found.map((command, at) => (
        <li
          key={command.name}
          id={`${id}-${at}`}
          ref={at === index ? (row) => row?.scrollIntoView({ block: "nearest" }) : undefined}
          role="option"
          aria-selected={at === index}
          // The text field keeps the focus.
          onMouseDown={(event) => event.preventDefault()}
          onClick={() => complete(command)}
        >
          <code className="name">/{visible(command.name)}</code>
          <span className="clip grow muted">{visible(command.description)}</span>
          <small className="muted">{command.extension}</small>
        </li>
      ))}
    </ul>
  );
  const attributes = list ? { "aria-controls": id, "aria-activedescendant": `${id}-${index}` } : {};
  return { list, attributes, takesKey };
}
