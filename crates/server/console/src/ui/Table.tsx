import type { ReactNode } from "react";

export interface Column<T> {
  name: string;
  cell: (row: T, index: number) => ReactNode;
  /** `main` takes the spare width; `wide` is left out on a phone. */
  kind?: "main" | "number" | "number wide" | "wide" | "actions";
}

interface Props<T> {
  label: string;
  columns: (Column<T> | false)[];
  rows: T[];
  id?: (row: T) => string;
}

export function Table<T>({ label, columns, rows, id }: Props<T>) {
  const shown = columns.filter((column) => column !== false);
  return (
    <div className="table">
      <table aria-label={label}>
        <thead>
          <tr>
            {shown.map(({ name, kind }) => (
              <th key={name} scope="col" className={kind}>
                {kind === "actions" ? <span className="unseen">{name}</span> : name}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, index) => (
            <tr key={id?.(row) ?? index}>
              {shown.map(({ name, kind, cell }) => (
                <td key={name} className={kind}>
                  {cell(row, index)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
