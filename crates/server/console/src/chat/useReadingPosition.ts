// Which part of a long chat is shown, and where its reader was, across reloads and visits to other pages.

import { useEffect, useLayoutEffect, useRef, useState } from "react";
import { flushSync } from "react-dom";
import { kept } from "../app/store";
import type { Tail } from "../ui/useTail";

const AT_A_TIME = 300;

/** The first item that is drawn, the row at the top of the view, and how far that row is scrolled out. */
type Place = [start: number, row: number, offset: number];

const rowsOf = (scroller: HTMLElement) => [...scroller.querySelectorAll<HTMLElement>(".transcript > *")];

function parse(text: string) {
  const numbers = text.split(",").map(Number);
  return numbers.length === 3 && numbers.every(Number.isFinite) ? (numbers as Place) : undefined;
}

export function useReadingPosition(chat: string, items: number, { element, away, leave }: Tail) {
  const name = `reading.${chat}`;
  const [saved] = useState(() => parse(kept("sessionStorage", name).read()));
  const unreached = useRef(saved);
  const [pinned, pin] = useState(saved?.[0]);
  const start = pinned !== undefined && pinned < items ? pinned : Math.max(0, items - AT_A_TIME);
  // New items must not push out those that are being read.
  if (away && pinned === undefined) pin(start);

  // The chat arrives in pieces, so the place may take several tries to reach.
  useLayoutEffect(() => {
    if (!element || unreached.current?.[0] !== start) return;
    const [, row, offset] = unreached.current;
    const top = rowsOf(element)[row]?.offsetTop;
    if (top === undefined) return;
    element.scrollTop = top + offset;
    leave?.();
    if (Math.abs(element.scrollTop - top - offset) < 2) unreached.current = undefined;
  }, [element, items, leave, start]);

  useEffect(() => {
    if (!element) return;
    const save = () => {
      if (unreached.current) return;
      const rows = away ? rowsOf(element) : [];
      const row = rows.findIndex(({ offsetTop, offsetHeight }) => offsetTop + offsetHeight > element.scrollTop);
      const top = rows[row]?.offsetTop;
      kept("sessionStorage", name).write(top === undefined ? "" : [start, row, element.scrollTop - top].join());
    };
    save();
    const abort = new AbortController();
    const options = { passive: true, signal: abort.signal };
    element.addEventListener("scroll", save, options);
    for (const type of ["wheel", "touchmove", "keydown", "pointerdown"]) {
      element.addEventListener(type, () => (unreached.current = undefined), options);
    }
    return () => abort.abort();
  }, [element, away, name, start]);

  function showEarlier() {
    if (!element) return;
    const fromEnd = element.scrollHeight - element.scrollTop;
    flushSync(() => pin(Math.max(0, start - AT_A_TIME)));
    element.scrollTop = element.scrollHeight - fromEnd;
  }

  return { start, showEarlier, forget: () => void (unreached.current = undefined) };
}

export type Reading = ReturnType<typeof useReadingPosition>;
