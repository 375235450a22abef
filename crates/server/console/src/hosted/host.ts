// What an extension's page may use.

import * as React from "react";
import * as ReactDOM from "react-dom";
import * as ReactDOMClient from "react-dom/client";
import * as ReactRouterDOM from "react-router-dom";
import { path } from "../api/client";
import { subscribe, type Listener } from "../api/socket";
import type { Page } from "../api/types";
import { useTheme } from "../app/preferences";
import { useShared } from "../app/shared";
import { useText } from "../i18n";

// Hooks work only with the one React that renders them.
Object.assign(window, { __TENON_HOST__: Object.freeze({ React, ReactDOM, ReactDOMClient, ReactRouterDOM }) });

/** The address of one of an extension's routes. Throws if `route` leads anywhere else. */
export function ownRoute(extension: string, route: unknown) {
  const prefix = path`/api/ext/${extension}/`;
  if (typeof route === "string" && route.startsWith("/")) {
    // Judged once `..`, `%2e` and `\` are resolved, as they will be when it is sent.
    const { pathname, search } = new URL(prefix + route.slice(1), location.origin);
    if (pathname.startsWith(prefix)) return pathname + search;
  }
  throw new Error(`a page can call only its own extension's routes: give a path under ${prefix}, such as "/items"`);
}

export const subscribeOwn = (extension: string, channel: string, listener: Listener) =>
  subscribe(`${extension}/${channel}`, listener);

export function usePageContext({ extension, name }: Page) {
  const { user, roles, admin } = useShared().me;
  const [theme, { language }] = [useTheme(), useText()];
  return React.useMemo(
    () => ({ extension, page: name, theme, language, user, roles, admin }),
    [extension, name, theme, language, user, roles, admin],
  );
}
