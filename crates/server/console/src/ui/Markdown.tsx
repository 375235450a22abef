// Markdown becomes elements and never HTML, so a model's text cannot become markup.

import { Marked, Tokenizer, type MarkedToken, type Token, type Tokens } from "marked";
import { createElement, Fragment, memo, type ReactNode } from "react";
import { Code, withoutColours } from "./Code";
import { Icon } from "./Icon";
import { Boundary } from "./states";

/** Chinese, Japanese and Korean, with their punctuation, and emoji. */
const PROSE = /[\u2010-\u2bff\u2e80-\ud7af\uf900-\uffef\u{1f000}-\u{3ffff}]/u;
/** Where Chinese fills whole parts of the path or the query, and a space ends it, as in `/wiki/北京`. */
const CHINESE_ADDRESS = /^https?:\/\/[!-.0-~]+\/[!-~]*[/=#](?<!==)\p{sc=Han}[!-~\p{sc=Han}]*$/u;
/** A query's value is in Chinese, as in `?q=北京`. It goes on to the next Chinese punctuation. */
const CHINESE_QUERY = /^[!-~]*[?&][\w-]+=\p{sc=Han}[!-~\p{sc=Han}]*/u;
const LINE_BREAK = /^<br\s*\/?>\s*$/i;

const parser = new Marked({
  gfm: true,
  breaks: true,
  tokenizer: {
    // CommonMark does not close `**注意：**内容`, since no space follows the punctuation. Chinese has none.
    emStrong(source) {
      const [raw, text] = /^\*\*([^\s*][^*\n]*)\*\*/.exec(source) ?? [];
      if (!raw || !text || !/[\u3000-\u9fff\uff00-\uffef]/.test(text) || /\s$/.test(text)) return false;
      return { type: "strong", raw, text, tokens: this.lexer.inlineTokens(text) };
    },
    // Nor does it put a space after a bare address.
    url(source) {
      const [word] = /^(?:(?:https?|ftp):\/\/|www\.)\S+/i.exec(source) ?? [];
      if (!word || (word.length < 2000 && CHINESE_ADDRESS.test(word))) return false;
      return Tokenizer.prototype.url.call(this, CHINESE_QUERY.exec(word)?.[0] ?? word.split(PROSE)[0] ?? "");
    },
    // One tilde is a range, as in `3~5天`. `false` leaves the text to the usual rule.
    del: (source) => (source.startsWith("~~") ? false : undefined),
  },
});

/** Only the entity itself is parsed, which can hold no tag. */
const decoded = (text: string) =>
  text.replace(
    /&#?\w{1,32};/g,
    (entity) => new DOMParser().parseFromString(`<p>${entity}`, "text/html").body.textContent,
  );

function Link({ href, children }: { href: string; children: ReactNode }) {
  const address = decoded(href);
  if (!/^(https?:\/\/|mailto:)/i.test(address)) return children;
  return (
    <a href={address} title={address} target="_blank" rel="noopener noreferrer">
      {children}
    </a>
  );
}

const all = (tokens: Token[]) =>
  tokens.map((token, index) => <Fragment key={index}>{one(token as MarkedToken)}</Fragment>);

const cells = (tag: "th" | "td", row: Tokens.TableCell[]) =>
  row.map((cell, key) => createElement(tag, { key, style: { textAlign: cell.align ?? undefined } }, all(cell.tokens)));

function one(token: MarkedToken): ReactNode {
  switch (token.type) {
    case "space":
    case "def":
      return null;
    case "text":
      return token.tokens ? all(token.tokens) : decoded(token.text);
    case "escape":
      return token.text;
    case "paragraph":
      return <p>{all(token.tokens)}</p>;
    case "heading":
      return createElement(`h${Math.min(token.depth + 1, 6)}`, null, all(token.tokens));
    case "strong":
    case "em":
    case "del":
    case "blockquote":
      return createElement(token.type, null, all(token.tokens));
    case "br":
    case "hr":
      return createElement(token.type);
    case "codespan":
      return <code>{token.text}</code>;
    case "code":
      return <Code label={token.lang ?? ""} text={token.text} diff={token.lang === "diff"} whole />;
    case "link":
      return <Link href={token.href}>{all(token.tokens)}</Link>;
    case "image":
      // Loading it would tell its host whatever the model put in the address.
      return (
        <Link href={token.href}>
          <Icon name="image" /> {token.text || token.href}
        </Link>
      );
    case "list":
      return token.ordered ? <ol start={token.start || undefined}>{all(token.items)}</ol> : <ul>{all(token.items)}</ul>;
    case "list_item":
      return <li>{all(token.tokens)}</li>;
    case "checkbox":
      return token.checked ? "☑ " : "☐ ";
    case "table":
      return (
        <div className="table" tabIndex={0}>
          <table>
            <thead>
              <tr>{cells("th", token.header)}</tr>
            </thead>
            <tbody>
              {token.rows.map((row, index) => (
                <tr key={index}>{cells("td", row)}</tr>
              ))}
            </tbody>
          </table>
        </div>
      );
    case "html":
      if (LINE_BREAK.test(token.raw)) return <br />;
      return token.block ? <p className="verbatim">{token.raw.trimEnd()}</p> : token.raw;
  }
}

const Parsed = ({ text }: { text: string }) => all(parser.lexer(withoutColours(text)));

export const Markdown = memo(function Markdown({ text }: { text: string }) {
  return (
    <div className="markdown">
      <Boundary resetOn={text} fallback={() => <p className="verbatim">{text}</p>}>
        <Parsed text={text} />
      </Boundary>
    </div>
  );
});
