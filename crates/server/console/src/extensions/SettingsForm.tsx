// A form for the settings that a JSON Schema describes. What it cannot show, it leaves as it is.

import { useId, useState } from "react";
import { isRecord } from "../api/client";
import { useText } from "../i18n";
import { Badge } from "../ui/parts";

export interface Schema {
  type?: string | string[];
  description?: string;
  /** The description in Chinese. */
  "x-zh"?: string;
  default?: unknown;
  enum?: unknown[];
  anyOf?: Schema[];
  items?: Schema;
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
}

interface Props {
  schema: Schema;
  path: string[];
  value: unknown;
  overridden: string[];
  /** With `undefined`, the key is removed. */
  onChange: (value: unknown) => void;
}

const EMPTY: Record<string, unknown> = { object: {}, array: [], string: "" };

const kindOf = (schema: Schema) => [schema.type].flat().find((type) => type !== "null");
const alternatives = (schema: Schema): Schema[] => schema.anyOf?.flatMap(alternatives) ?? [schema];
const isLine = (item: unknown) => typeof item === "string" && /^[^\r\n]+$/.test(item);

/** A table's keys, each with its field. */
export function Fields({ schema, path, value, overridden, onChange }: Props) {
  const table = isRecord(value) ? value : {};
  const others = schema.additionalProperties;
  const named = typeof others === "object" ? Object.keys(table).map((key) => [key, others] as const) : [];
  function set(key: string, inner: unknown) {
    const entries = Object.entries({ ...table, [key]: inner }).filter(([, value]) => value !== undefined);
    onChange(entries.length > 0 ? Object.fromEntries(entries) : undefined);
  }
  const fields = schema.properties ? Object.entries(schema.properties) : named;
  return (
    <div className="fields">
      {fields.length === 0 && <OnlyJson />}
      {fields.map(([key, field]) => (
        <Field
          key={key}
          schema={field}
          path={[...path, key]}
          value={table[key]}
          overridden={overridden}
          // An entry of a map stays while it is typed anew, since only its key gives it a field.
          onChange={(inner) => set(key, inner ?? (schema.properties ? undefined : EMPTY[kindOf(field) ?? ""]))}
        />
      ))}
    </div>
  );
}

const OnlyJson = () => <p className="muted">{useText().t("ext.onlyJson")}</p>;

function Field(props: Props) {
  const { t, language } = useText();
  const { path, value, overridden } = props;
  const id = useId();
  const all = alternatives(props.schema);
  const table = all.find((schema) => kindOf(schema) === "object");
  const about = (language === "zh" && props.schema["x-zh"]) || props.schema.description?.replaceAll("`", "");
  const hint = about && (
    <small id={`${id}-hint`} className="muted">
      {about}
    </small>
  );
  const name = (
    <>
      <span className="mono">{path.at(-1)}</span>{" "}
      {overridden.includes(path.join(".")) && <Badge tone="warn">{t("ext.setElsewhere")}</Badge>}
    </>
  );
  if (!table) {
    return (
      <div className="field">
        <label htmlFor={id}>{name}</label>
        <Control {...props} id={id} schema={all[0] ?? {}} />
        {hint}
      </div>
    );
  }
  // A number in the place of a table is short for its first key, as in `per_run = 2.5`.
  const [first = ""] = Object.keys(table.properties ?? {});
  const isShort = typeof value === "number";
  const isOnlyFirst = (table: unknown) => isRecord(table) && Object.keys(table).join() === first;
  return (
    <fieldset>
      <legend>{name}</legend>
      {hint}
      <Fields
        {...props}
        schema={table}
        value={isShort ? { [first]: value } : value}
        onChange={(now) => props.onChange(isShort && isRecord(now) && isOnlyFirst(now) ? now[first] : now)}
      />
    </fieldset>
  );
}

function Control({ id, schema, value, onChange }: Props & { id: string }) {
  const { t } = useText();
  // As it was typed, so that a blank line or `1.` is not tidied away under the cursor.
  const [typed, setTyped] = useState<{ text: string; means: string | undefined }>();
  const kind = kindOf(schema);
  const common = { id, "aria-describedby": `${id}-hint` };
  const word = (option: unknown) => (typeof option === "boolean" ? t(option ? "ext.yes" : "ext.no") : String(option));
  const hasDefault = schema.default != null && word(schema.default) !== "";
  const usual = hasDefault ? t("ext.defaultIs", { value: word(schema.default) }) : t("ext.default");
  const field = (shown: string, read: (text: string) => unknown) => ({
    ...common,
    spellCheck: false,
    autoCapitalize: "off",
    autoComplete: "off",
    value: typed && typed.means === JSON.stringify(value) ? typed.text : shown,
    onChange({ target }: { target: { value: string } }) {
      const now = target.value.trim() === "" ? undefined : read(target.value);
      setTyped({ text: target.value, means: JSON.stringify(now) });
      onChange(now);
    },
  });

  const options: unknown[] | undefined =
    kind === "boolean" ? [true, false] : schema.enum?.filter((option) => option !== null);
  if (options && (value === undefined || options.includes(value))) {
    return (
      <select {...common} value={options.indexOf(value)} onChange={({ target }) => onChange(options[+target.value])}>
        <option value={-1}>{usual}</option>
        {options.map((option, index) => (
          <option key={index} value={index}>
            {word(option)}
          </option>
        ))}
      </select>
    );
  }
  const items = value ?? [];
  if (kind === "array" && kindOf(schema.items ?? {}) === "string" && Array.isArray(items) && items.every(isLine)) {
    const lines = field(items.join("\n"), (text) => text.split("\n").filter((line) => line.trim() !== ""));
    const rows = Math.min(12, lines.value.split("\n").length + 1);
    return <textarea {...lines} className="mono" rows={rows} placeholder={t("ext.perLine")} />;
  }
  const scalar = value ?? "";
  if (typeof scalar !== "number" && (typeof scalar !== "string" || scalar.includes("\n"))) return <OnlyJson />;
  if (kind === "string") return <input {...field(String(scalar), String)} placeholder={usual} />;
  if (kind !== "number" && kind !== "integer") return <OnlyJson />;
  // What is no number goes as it is, and the server says what is wrong with it.
  const read = (text: string) => (Number.isFinite(+text.normalize("NFKC")) ? +text.normalize("NFKC") : text);
  return <input {...field(String(scalar), read)} inputMode="decimal" placeholder={usual} />;
}
